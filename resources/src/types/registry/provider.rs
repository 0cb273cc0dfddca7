//! Tests and sets a `Registry`.

use std::collections::HashSet;

use dscc_host::registry::{Key, Location};

use super::data::{self, Data};
use super::keys::KeyName;
use super::{Desired, Registry, undo, wanted_data};
use crate::common::fold_case;
use crate::prelude::provider::*;
use crate::providers::undo::Obstacles;
use crate::windows::relapses;

/// A key in one view. Its methods word their own errors.
#[derive(Clone, Copy)]
pub(crate) struct ViewedKey<'a> {
    pub name: KeyName<'a>,
    pub is_32_bit: bool,
}

impl<'a> ViewedKey<'a> {
    pub(super) fn of(registry: &Registry<'a>) -> Result<Self> {
        Ok(Self { name: KeyName::parse(registry.key).map_err(Error::new)?, is_32_bit: registry.view == "32" })
    }

    fn location(self) -> Location<'a> {
        Location { is_of_users: self.name.is_of_users, path: self.name.path, is_32_bit: self.is_32_bit }
    }

    /// The key, or one of its values, as a report names it.
    pub(super) fn label(self, value: Option<&str>) -> String {
        let value = match value {
            Some("") => r"\(Default)".into(),
            Some(name) => format!(r"\{name}"),
            None => String::new(),
        };
        format!("{}{}{value}", if self.is_32_bit { "32-bit " } else { "" }, self.name)
    }

    pub(super) fn open(self) -> Result<Option<Key>> {
        let open =
            |key: Self| key.location().open().map_err(|cause| Error::io("read", key.label(None), cause));
        let (key, hive) = (open(self)?, self.name.hive());
        if key.is_none() && open(Self { name: hive, ..self })?.is_none() {
            return Err(Error::new(format!(
                "the hive {hive} is not loaded, so what it holds cannot be told"
            )));
        }
        Ok(key)
    }

    pub(crate) fn read(self, name: &str) -> Result<Option<Data>> {
        let Some(key) = self.open()? else { return Ok(None) };
        let found = key.read_value(name).map_err(|cause| Error::io("read", self.label(Some(name)), cause))?;
        Ok(found.map(|(kind, bytes)| Data { kind, bytes }))
    }

    /// `None` deletes the value. Call it only inside `Writer::change`.
    pub(crate) fn write(self, name: &str, data: Option<&Data>) -> Result<()> {
        let written = self.location().make().and_then(|key| match data {
            Some(data) => key.set(name, data.kind, &data.bytes),
            None => key.delete_value(name),
        });
        written.map_err(|cause| Error::io("change", self.label(Some(name)), cause))
    }

    pub(super) fn names_other_than(self, allowed: &[&str]) -> Result<Vec<String>> {
        let Some(key) = self.open()? else { return Ok(Vec::new()) };
        let allowed: HashSet<_> = allowed.iter().map(|name| fold_case(name)).collect();
        let mut names = key.value_names().map_err(|cause| Error::io("list", self.label(None), cause))?;
        names.retain(|name| !allowed.contains(&fold_case(name)));
        Ok(names)
    }

    pub(super) fn is_empty(self) -> Result<bool> {
        let subkeys =
            self.location().subkeys().map_err(|cause| Error::io("list", self.label(None), cause))?;
        Ok(subkeys.is_empty() && self.names_other_than(&[])?.is_empty())
    }

    /// Saves it in the state folder, over any earlier copy.
    fn export(self, writer: &Writer) -> Result<()> {
        if self.is_empty()? {
            return Ok(());
        }
        let digest = text::sha256(self.name.identity(self.is_32_bit).as_bytes());
        let last_name = self.name.path.rsplit('\\').next().unwrap_or_default();
        let readable: String = last_name.chars().filter(char::is_ascii_alphanumeric).take(40).collect();
        let file = writer.store().make_folder("registry")?.join(format!("{readable}-{}.reg", &digest[..12]));
        let view = if self.is_32_bit { "/reg:32" } else { "/reg:64" };
        let export =
            Program::new("reg").arg("export").arg(self.name.to_string()).arg(file).args(["/y", view]);
        let saved = writer.ask(export).and_then(Output::checked);
        saved
            .map(drop)
            .map_err(|error| error.context("nothing was deleted, since the key could not be saved first"))
    }
}

impl<'a> Provider<'a> for Registry<'a> {
    fn test(_: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        relapses::test(desired.instance, findings, |findings| test(desired, findings))
    }

    fn set(writer: &Writer, desired: &Desired) -> Result<()> {
        relapses::set(writer, desired.instance, |findings| test(desired, findings), || set(writer, desired))
    }

    fn undo(_: &Machine, desired: &Desired) -> Result<Undo> {
        undo::of(desired)
    }

    fn obstacles(_: &Machine, desired: &Desired) -> Result<Obstacles> {
        undo::obstacles(desired)
    }

    fn needs(properties: &dscc_model::Properties) -> Vec<dscc_host::undo::Key> {
        undo::needs(properties).unwrap_or_default()
    }

    fn identity(_: &dscc_model::Properties) -> &'static [&'static str] {
        &[Registry::name, Registry::view]
    }
}

fn test(desired: &Desired, findings: &mut Findings) -> Result<()> {
    let key = ViewedKey::of(desired)?;
    match (desired.name, &desired.only_names) {
        (Some(name), _) => return test_value(key, name, desired, findings),
        (None, Some(allowed)) => {
            let others = key.names_other_than(allowed)?;
            for name in &others {
                findings
                    .state(key.label(Some(name)), false, "there", "no such value")
                    .about(Registry::only_names);
            }
            if others.is_empty() {
                findings
                    .state(key.label(None), true, "without other values", "that")
                    .about(Registry::only_names);
            }
        }
        (None, None) => {
            let (exists, must_exist) = (key.open()?.is_some(), !desired.state.is_absent());
            findings.state(
                key.label(None),
                exists == must_exist,
                exists.then_some("a key"),
                must_exist.then_some("a key"),
            );
        }
    }
    Ok(())
}

fn test_value(key: ViewedKey, name: &str, desired: &Desired, findings: &mut Findings) -> Result<()> {
    let (actual, wanted) = (key.read(name)?, data_of(desired)?);
    let (passes, is_tolerated) = match (&actual, &wanted) {
        (None, None) => (true, false),
        (None, Some(_)) => (desired.if_missing.passes(), true),
        (Some(actual), Some(wanted)) if actual.means_the_same_as(wanted) => (true, false),
        (Some(actual), Some(wanted)) if actual.kind == wanted.kind && !actual.is_malformed() => {
            (desired.instance.accepts(&actual.text())?, true)
        }
        (Some(_), _) => (false, false),
    };
    let kinds_differ =
        actual.as_ref().zip(wanted.as_ref()).is_some_and(|(a, b)| a.kind != b.kind || a.is_malformed());
    let finding = findings.judge(
        key.label(Some(name)),
        "value",
        passes,
        actual.as_ref().map(term),
        wanted.as_ref().map(term),
    );
    if is_tolerated {
        finding.tolerated();
    }
    if let (true, Some(actual), Some(wanted)) = (kinds_differ, actual, wanted) {
        let size = if actual.is_malformed() {
            format!(" of {}", text::count(actual.bytes.len(), "byte"))
        } else {
            String::new()
        };
        finding.remarking(format!(
            "it is a {}{size}, and must be a {}",
            actual.kind_name(),
            wanted.kind_name()
        ));
    }
    Ok(())
}

fn term(data: &Data) -> Term {
    match (data.number(), data.strings()) {
        (Some(number), _) => number.to_string().into(),
        (_, Some(items)) if data.kind == data::MULTI_STRING => {
            Term::quoted(dscc_model::Value::list(items).to_string())
        }
        _ => Term::quoted(data.text()),
    }
}

/// `None` for a value that must be absent.
pub(super) fn data_of(desired: &Desired) -> Result<Option<Data>> {
    wanted_data(desired.instance).map(|(_, data)| data.map_err(Error::new)).transpose()
}

fn set(writer: &Writer, desired: &Desired) -> Result<()> {
    let key = ViewedKey::of(desired)?;
    let failed = |verb| move |cause| Error::io(verb, key.label(None), cause);
    match (desired.name, &desired.only_names) {
        (Some(name), _) => key.replace(name, data_of(desired)?.as_ref(), desired.instance),
        (None, Some(allowed)) => {
            key.export(writer)?;
            key.names_other_than(allowed)?.iter().try_for_each(|name| key.write(name, None))
        }
        (None, None) if desired.state.is_absent() => {
            key.export(writer)?;
            key.location().delete().map_err(failed("delete"))
        }
        (None, None) => key.location().make().map(drop).map_err(failed("make")),
    }
}
