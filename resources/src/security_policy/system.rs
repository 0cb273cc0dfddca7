//! The security policy of this machine.

use std::fs;
use std::path::Path;
use std::rc::Rc;

use dscc_host::registry::Location;
use dscc_host::{Error, Machine, Program, Result, Store, Writer, accounts, auditing, authority};
use dscc_model::{Findings, text};

use super::SecurityPolicy;
use crate::providers::instance::Instance;
use crate::providers::provider::Desired;
use crate::windows::relapses;

/// Call its methods that change something only inside `Writer::change`.
pub(crate) struct System<'a> {
    machine: &'a Machine,
    store: &'a Store,
}

impl<'a> System<'a> {
    pub(crate) fn new(machine: &'a Machine, instance: &'a Instance) -> Self {
        Self { machine, store: instance.surroundings.store() }
    }

    /// The Test of a type whose logic is written against [`SecurityPolicy`].
    pub(crate) fn test<T>(
        machine: &'a Machine,
        desired: &Desired<'a, T>,
        findings: &mut Findings,
        test: impl Fn(&Self, &T, &mut Findings) -> Result<()>,
    ) -> Result<()> {
        let system = Self::new(machine, desired.instance);
        relapses::test(desired.instance, findings, |findings| test(&system, desired, findings))
    }

    /// Its Set.
    pub(crate) fn set<T>(
        writer: &'a Writer,
        desired: &Desired<'a, T>,
        test: impl Fn(&Self, &T, &mut Findings) -> Result<()>,
        set: impl FnOnce(&Self, &T) -> Result<()>,
    ) -> Result<()> {
        let system = Self::new(writer, desired.instance);
        let test = |findings: &mut Findings| test(&system, desired, findings);
        relapses::set(writer, desired.instance, test, || set(&system, desired))
    }

    /// secedit reads and writes only files, which are in a private `folder`. Its log says what went wrong.
    fn secedit(&self, folder: &Path, arguments: &[&str]) -> Result<()> {
        let program = Program::new("secedit").args(arguments).cwd(&folder.to_string_lossy());
        let output =
            self.machine.ask(program.args(["/areas", "SECURITYPOLICY", "/log", "log.txt", "/quiet"]))?;
        match (output.checked(), fs::read(folder.join("log.txt"))) {
            (Err(error), Ok(log)) => Err(error.quoting(&text::decode_lossy(&log))),
            (outcome, _) => outcome.map(drop),
        }
    }
}

impl SecurityPolicy for System<'_> {
    fn export(&self) -> Result<Rc<String>> {
        self.machine.cached("security template", || {
            let folder = self.store.scratch()?;
            // Without a database, it exports what is in effect.
            self.secedit(folder.path(), &["/export", "/cfg", "policy.inf"])?;
            let bytes = fs::read(folder.path().join("policy.inf"));
            let bytes =
                bytes.map_err(|cause| Error::io("read", "what `secedit` should have exported", cause))?;
            Ok(text::decode_lossy(&bytes).into_owned())
        })
    }

    fn configure(&self, template: &str) -> Result<()> {
        let folder = self.store.scratch()?;
        let utf16: Vec<_> =
            [0xfeff].into_iter().chain(template.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        fs::write(folder.path().join("policy.inf"), utf16)
            .map_err(|cause| Error::io("write", "a template", cause))?;
        // A new database holds nothing but this template.
        self.secedit(folder.path(), &["/configure", "/db", "policy.sdb", "/cfg", "policy.inf"])
    }

    fn audit_flags(&self, subcategory: u128) -> Result<u32> {
        auditing::flags(subcategory).map_err(|cause| Error::io("read", "the audit policy", cause))
    }

    fn set_audit_flags(&self, subcategory: u128, flags: u32) -> Result<()> {
        auditing::set_flags(subcategory, flags)
            .map_err(|cause| Error::io("change", "the audit policy", cause))
    }

    fn holders(&self, right: Option<&str>) -> Result<Vec<String>> {
        authority::holders(right)
            .map_err(|cause| Error::io("read who holds", right.unwrap_or("a right"), cause))
    }

    fn grant(&self, right: &str, sid: &str) -> Result<()> {
        authority::grant(right, sid).map_err(|cause| Error::io("give", format!("{right} to {sid}"), cause))
    }

    fn revoke(&self, right: &str, sid: &str) -> Result<()> {
        authority::revoke(right, sid).map_err(|cause| Error::io("take", format!("{right} from {sid}"), cause))
    }

    fn sid_of(&self, name: &str) -> Result<Option<String>> {
        accounts::sid_of(name).map_err(|cause| Error::io("look up", name, cause))
    }

    fn name_of(&self, sid: &str) -> Option<String> {
        let accounts::Account { domain, name, .. } = accounts::account_of(sid).ok()??;
        Some(if domain.is_empty() { name } else { format!(r"{domain}\{name}") })
    }

    fn machine_sid(&self) -> Result<String> {
        authority::machine_sid().map_err(|cause| Error::io("read", "the machine's SID", cause))
    }

    fn domain_sid(&self) -> Result<Option<String>> {
        let domain = authority::domain().map_err(|cause| Error::io("read", "the machine's domain", cause))?;
        Ok(domain.map(|domain| domain.sid))
    }

    fn members(&self, sid: &str) -> Result<Vec<String>> {
        accounts::members(sid).map_err(|cause| Error::io("list", format!("the members of {sid}"), cause))
    }

    fn is_enabled(&self, sid: &str) -> Result<bool> {
        accounts::is_enabled(sid).map_err(|cause| Error::io("read", format!("the account {sid}"), cause))
    }

    fn is_remote_desktop_on(&self) -> Result<bool> {
        let policy_then_local = [
            r"SOFTWARE\Policies\Microsoft\Windows NT\Terminal Services",
            r"SYSTEM\CurrentControlSet\Control\Terminal Server",
        ];
        for path in policy_then_local {
            let read = || {
                Location::of_machine(path)
                    .open()?
                    .map_or(Ok(None), |key| key.read_dword("fDenyTSConnections"))
            };
            if let Some(is_denied) =
                read().map_err(|cause| Error::io("read", format!(r"HKLM\{path}"), cause))?
            {
                return Ok(is_denied == 0);
            }
        }
        Ok(false)
    }
}
