//! Undoing one change, through the same writer, guards and providers that made it.

use std::fs::File;

use dscc_host::machine::FileKind;
use dscc_host::undo::{Change, Entry, Listener, Thing};
use dscc_host::writer::{Content, Replacement};
use dscc_host::{Error, Result, Writer};
use dscc_model::leftovers::ID;
use dscc_model::{Kind, Properties, Resource, Value};
use dscc_resources::providers::PLATFORM;
use dscc_resources::providers::instance::{Instance, is_waived};
use dscc_resources::providers::undo::{ask_for_reloads, units_of};

use super::fate::Step;
use crate::machine::MachineHost;

/// Takes the place of a resource that has left the source, where one is needed to word a reason.
pub(in crate::machine) fn stand_in() -> Resource {
    let file = dscc_resources::named("File").expect("every engine has it");
    Resource::new(ID, Kind::Builtin(file), Properties::default())
}

/// The properties of an object in JSON.
pub(super) fn properties(json: &serde_json::Value) -> Properties {
    json.as_object()
        .into_iter()
        .flatten()
        .map(|(name, json)| (name.as_str(), Value::from_json(json)))
        .collect()
}

impl MachineHost<'_> {
    /// Does `work` with a resource of the type `kind` that has the properties `state`.
    pub(super) fn with_instance<T>(
        &self,
        kind: &str,
        state: &serde_json::Value,
        work: impl FnOnce(&Instance) -> Result<T>,
    ) -> Result<T> {
        let builtin = dscc_resources::on(PLATFORM, kind)
            .ok_or_else(|| Error::new(format!("this engine has no type {kind}")))?;
        let resource = Resource::new(ID, Kind::Builtin(builtin), properties(state));
        let instance = Instance::all(&resource, self).remove(0)?;
        work(&instance)
    }

    pub(super) fn undo(&self, entry: &Entry, step: &Step) -> Result<()> {
        let (mut listeners, mut departed) = (Vec::new(), Vec::new());
        for listener in &entry.by.listeners {
            match self.resource_called(&listener.id) {
                Some(resource) if is_waived(resource) || self.is_waived_here(resource) => {}
                Some(resource) if resource.triggers.iter().any(|it| it.kind == listener.kind) => {
                    listeners.push((&*resource.id, listener.kind));
                }
                _ => match self.service_with_window(listener) {
                    Some(service) => listeners.push((service, listener.kind)),
                    None => departed.push(listener),
                },
            }
        }
        let is_secret = |path: &str| self.must_not_be_copied(path);
        let writer = self.writer(ID, &listeners, &is_secret);
        let deferred = self.journal.read(&self.machine)?.deferred.clone();
        let outcome =
            ask_for_reloads(&writer, entry, &departed).and_then(|()| self.take(&writer, &entry.change, step));
        self.machine.forget_everything();
        if outcome.is_err() {
            // Or a change that is refused in every run would restart a service in every run.
            self.journal.update(&self.machine, |pending| pending.deferred = deferred)?;
        }
        outcome
    }

    /// The resource that still says when a listener's units may be restarted, although it no longer listens.
    fn service_with_window(&self, listener: &Listener) -> Option<&str> {
        let has_its_units = |resource: &&Resource| {
            let units = units_of(resource, self);
            !listener.units.is_empty() && listener.units.iter().all(|unit| units.contains(unit))
        };
        let mut with_windows =
            self.configuration.resources.iter().filter(|it| it.has_window() && !is_waived(it));
        with_windows.find(has_its_units).map(|resource| &*resource.id)
    }

    fn take(&self, writer: &Writer, change: &Change, step: &Step) -> Result<()> {
        match (change, step) {
            (Change::Path { path, before, validate, keeps_ownership, .. }, _) => {
                self.put_back(writer, path, before, validate, *keeps_ownership)
            }
            (Change::Lines { path, validate, .. }, Step::Edit { content: Some(content), .. }) => {
                writer.replace(path, Content::Bytes(content), &validated(validate))
            }
            (Change::Lines { path, .. }, Step::Edit { content: None, .. }) => writer.remove(path),
            #[cfg(target_os = "linux")]
            (Change::Attributes { path, .. }, Step::SetAttributes(attributes)) => {
                writer.set_attributes_at(&writer.make_parents(path)?, *attributes)
            }
            #[cfg(target_os = "linux")]
            (Change::Kernel { path, before, .. }, _) => writer.write_in_place(path, before.as_bytes()),
            (Change::Part { r#type, before, .. }, _) => {
                self.with_instance(r#type, before, |instance| self.call_set(writer, instance))
            }
            _ => Err(Error::new("dscc cannot undo it")),
        }
    }

    fn put_back(
        &self,
        writer: &Writer,
        path: &str,
        before: &Thing,
        validate: &[String],
        keeps_ownership: bool,
    ) -> Result<()> {
        let folder = writer.lstat(path)?.filter(|found| found.kind == FileKind::Directory);
        if let Some(found) = &folder {
            writer.remove_empty_folder(&writer.make_parents(path)?, found)?;
        }
        match before {
            Thing::Nothing if folder.is_some() => Ok(()),
            Thing::Nothing => writer.remove(path),
            #[cfg(target_os = "linux")]
            Thing::Link { target, ownership } => {
                writer.make_link(path, target)?;
                let attributes = ownership.map(|it| it.attributes()).unwrap_or_default();
                writer.set_attributes_at(&writer.make_parents(path)?, attributes)
            }
            Thing::Saved { copy: Some(copy), ownership } => {
                let copy = self.leftovers.record.copy(copy);
                let content = File::open(&copy).map_err(|cause| Error::io("read", copy.display(), cause))?;
                let owned = if keeps_ownership { Replacement::default() } else { ownership.replacement() };
                let how =
                    Replacement { validate: validated(validate).validate, replaces_link: true, ..owned };
                writer.replace(path, Content::File(&content), &how)
            }
            _ => Err(Error::new("no copy of it was kept")),
        }
    }
}

fn validated(words: &[String]) -> Replacement<'_> {
    let validate = (!words.is_empty()).then(|| words.iter().map(String::as_str).collect());
    Replacement { validate, ..Replacement::default() }
}
