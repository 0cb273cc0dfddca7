//! Undoing what a `Registry` did, and an `Environment` to a whole variable. Each value is a part of its own.

use dscc_host::SecretFiles;
use dscc_host::undo::Key;
use dscc_model::Properties;
use dscc_model::credentials::{self, Author};
use serde_json::{Value as Json, json};

use super::data::{BINARY, DWORD, Data, EXPAND_STRING, MULTI_STRING, QWORD, RARE_KINDS, STRING};
use super::keys::KeyName;
use super::provider::{ViewedKey, data_of};
use super::{DATA_ASPECT, Desired, Registry, VALUES_ASPECT, value_object};
use crate::common::fold_case;
use crate::prelude::provider::*;
use crate::providers::instance::Instance;
use crate::providers::undo::Obstacles;

/// They hold the machine's passwords.
const SECRET_HIVES: [&str; 2] = ["SAM", "SECURITY"];

pub(super) fn of(desired: &Desired) -> Result<Undo> {
    let (key, instance, mut undo) = (ViewedKey::of(desired)?, desired.instance, Undo::covering_programs());
    if let Some(allowed) = &desired.only_names {
        for name in key.names_other_than(allowed)? {
            key.add_change(&mut undo, key.aspect_key(VALUES_ASPECT), (&name, None), instance)?;
            undo.last_part_purges(fold_case(&name));
        }
        undo.purging(key.aspect_key(VALUES_ASPECT), allowed.iter().map(|name| fold_case(name)));
        return Ok(undo);
    }
    if !desired.state.is_absent() {
        for above in key.lineage() {
            if above.open()?.is_none() {
                let [before, after] =
                    ["absent", "present"].map(|state| above.state(None, Registry::state, state));
                let what = format!("the making of {}", above.label(None));
                undo.part(above.aspect_key(EXISTENCE), what, Registry::TYPE_NAME, before, after);
            }
        }
    }
    match desired.name {
        Some(name) => {
            key.add_change(&mut undo, key.value_key(name), (name, data_of(desired)?.as_ref()), instance)?
        }
        // Its keys had access control lists, which dscc could not give them again.
        None if desired.state.is_absent() => {
            undo.lasting(key.aspect_key(ABSENCE), format!("the deletion of {}", key.label(None)));
        }
        None => {}
    }
    Ok(undo)
}

const EXISTENCE: &str = "existence";
const ABSENCE: &str = "absence";

pub(super) fn needs(properties: &Properties) -> Option<Vec<Key>> {
    let name = KeyName::parse(properties.text(Registry::key)?).ok()?;
    let key = ViewedKey { name, is_32_bit: properties.text(Registry::view)? == "32" };
    let mut keys = Vec::from_iter(properties.text(Registry::name).map(|name| key.value_key(name)));
    if properties.is_absent() && keys.is_empty() {
        keys.push(key.aspect_key(ABSENCE));
    } else if !properties.is_absent() {
        keys.extend(key.lineage().map(|it| it.aspect_key(EXISTENCE)));
    }
    Some(keys)
}

pub(super) fn obstacles(desired: &Desired) -> Result<Obstacles> {
    let key = ViewedKey::of(desired)?;
    let Some(name) = desired.name else {
        let wanted = Obstacles::keys([key.aspect_key(EXISTENCE)]);
        return Ok(wanted.staying_if(!key.is_empty()?, "the key is in use"));
    };
    let mut keys = vec![key.value_key(name), key.data_key(name)];
    if key.read(name)?.is_none() {
        keys.push(key.aspect_key(VALUES_ASPECT));
    }
    Ok(Obstacles::keys(keys).staying_if(key.open()?.is_none(), "its key has been deleted"))
}

impl ViewedKey<'_> {
    fn lineage(self) -> impl Iterator<Item = Self> {
        self.name.lineage().map(move |name| Self { name, ..self })
    }

    fn aspect_key(self, aspect: &str) -> Key {
        aspect_key("registry key", &self.name.identity(self.is_32_bit), aspect)
    }

    pub(crate) fn value_identity(self, name: &str) -> String {
        value_object(&self.name.identity(self.is_32_bit), name).name.into_owned()
    }

    /// That of a resource which decides the whole value.
    pub(crate) fn value_key(self, name: &str) -> Key {
        aspect_key("registry value", &self.value_identity(name), "whole")
    }

    /// That of a resource which asks anything of its data.
    pub(crate) fn data_key(self, name: &str) -> Key {
        aspect_key("registry value", &self.value_identity(name), DATA_ASPECT)
    }

    /// Writes a whole value, and notes whether it is a secret, which it still is when its resource has gone.
    pub(crate) fn replace(self, name: &str, data: Option<&Data>, instance: &Instance) -> Result<()> {
        self.note_secret(name, instance)?;
        self.write(name, data)?;
        if instance.is_secret {
            return Ok(());
        }
        SecretFiles::at(instance.surroundings.store()).remove(&self.value_identity(name))
    }

    pub(crate) fn note_secret(self, name: &str, instance: &Instance) -> Result<()> {
        if !instance.is_secret {
            return Ok(());
        }
        SecretFiles::at(instance.surroundings.store()).add(&self.value_identity(name))
    }

    /// Adds that the value `name` is about to get the data `new`, or to be deleted.
    pub(crate) fn add_change(
        self,
        undo: &mut Undo,
        key: Key,
        (name, new): (&str, Option<&Data>),
        instance: &Instance,
    ) -> Result<()> {
        let (old, what) = (self.read(name)?, format!("a change to {}", self.label(Some(name))));
        let is_secret = instance.is_secret
            || SECRET_HIVES.iter().any(|hive| hive.eq_ignore_ascii_case(self.name.hive().path))
            || SecretFiles::at(instance.surroundings.store()).contains(&self.value_identity(name))
            || old.iter().chain(new).any(|data| looks_secret(name, data));
        let state = |data: Option<&Data>| match data {
            None => Some(self.state(Some(name), Registry::state, "absent")),
            Some(data) => self.state_with(name, data),
        };
        match state(old.as_ref()).zip(state(new)) {
            _ if is_secret => undo.lasting(key, format!("{what}, which may hold a secret")),
            Some((before, after)) => undo.part(key, what, Registry::TYPE_NAME, before, after),
            None => undo.lasting(key, format!("{what}, which was malformed")),
        }
        Ok(())
    }

    fn state(self, name: Option<&str>, property: &str, value: impl Into<Json>) -> Json {
        let view = if self.is_32_bit { "32" } else { "64" };
        let mut state =
            json!({ Registry::key: self.name.to_string(), Registry::view: view, property: value.into() });
        if let Some(name) = name {
            state[Registry::name] = name.into();
        }
        state
    }

    /// `None` if no `Registry` could write that data.
    fn state_with(self, name: &str, data: &Data) -> Option<Json> {
        let state = |property, value: Json| self.state(Some(name), property, value);
        // Writers differ in how many NULs they put at the end.
        let bare = |data: &Data| {
            data.bytes[..data.bytes.iter().rposition(|it| *it != 0).map_or(0, |last| last + 1)].to_vec()
        };
        let if_exact = |written: Result<Data, _>, state| {
            written.is_ok_and(|it| bare(&it) == bare(data)).then_some(state)
        };
        let string =
            |property| if_exact(Data::string(data.kind, &data.text()), state(property, data.text().into()));
        match data.kind {
            DWORD => Some(state(Registry::dword, data.number()?.into())),
            QWORD => Some(state(Registry::qword, data.number()?.into())),
            STRING => string(Registry::string),
            EXPAND_STRING => string(Registry::expand_string),
            MULTI_STRING => {
                let items = data.strings()?;
                let written = Data::multi_string(&Vec::from_iter(items.iter().map(String::as_str)));
                if_exact(written, state(Registry::multi_string, items.into()))
            }
            kind => {
                let mut state = state(Registry::binary, data.text().into());
                if kind != BINARY {
                    state[Registry::kind] = RARE_KINDS.iter().find(|(_, rare)| *rare == kind)?.0.into();
                }
                Some(state)
            }
        }
    }
}

/// A number under such a name is a setting about passwords.
fn looks_secret(name: &str, data: &Data) -> bool {
    let text = data.text();
    data.number().is_none()
        && !text.is_empty()
        && (credentials::is_credential(name, &text) || !credentials::find(&text, Author::Program).is_empty())
}
