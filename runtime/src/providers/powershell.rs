//! Types with `pwsh` bodies, and imported ones.

use crate::{Desired, Findings, Machine, Provider, Result, Writer, powershell};

pub(super) struct PowerShell;

impl Provider for PowerShell {
    fn test(&self, _: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let (passes, phrases) =
            powershell::test(desired.surroundings.powershell(), desired.resource, desired)?;
        findings.plain("test", passes, format!("Test returned {passes}."));
        // The first phrase says the same. The rest is what the resource printed, which may quote a secret.
        if !desired.is_secret {
            for phrase in phrases.into_iter().skip(1) {
                findings.said("test", passes, phrase);
            }
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        writer.run_code(|| powershell::set(desired.surroundings.powershell(), desired.resource, desired))
    }
}
