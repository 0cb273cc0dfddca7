//! What a document says that its configuration does not, found by comparing the two.

use std::collections::HashSet;

use dscc_model::dsc::{self, Implementation, ResourceType};
use dscc_model::{Resource, Value, text};

use crate::embedded::{PAIR_CLASS, is_credential_class};
use crate::mof;

/// A way in which a package that is built again would differ from the original. It shows no value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Caveat {
    pub subject: Subject,
    /// Whole sentences.
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    Configuration,
    /// Such as `platform`.
    Setting(&'static str),
    /// By its name in lower case.
    Module(String),
    Resource {
        id: String,
        property: Option<String>,
    },
}

impl Subject {
    pub fn caveat(self, message: impl Into<String>) -> Caveat {
        Caveat { subject: self, message: message.into() }
    }
}

/// `kept` are the offsets of the instances that are resources or are embedded in something.
pub(super) fn of_document(document: &mof::Document, kept: &HashSet<usize>) -> Vec<Caveat> {
    let mut messages = Vec::new();
    let mut seen = HashSet::new();
    for mof::Instance { class, offset, .. } in &document.instances {
        if !kept.contains(offset) && !class.eq_ignore_ascii_case(mof::DOCUMENT_CLASS) && seen.insert(class) {
            messages.push(format!(
                "An instance of `{class}` is left out: it has no `ResourceID`, and no resource uses it."
            ));
        }
    }
    if !document.classes.is_empty() {
        messages.push("The classes that the MOF itself declares are left out, with their defaults.".into());
    }
    messages.into_iter().map(|message| Subject::Configuration.caveat(message)).collect()
}

/// The values have been read, so their depth and size are within the limits.
pub(super) fn of_resource(
    document: &mof::Document,
    instance: &mof::Instance,
    of_type: &ResourceType,
    resource: &Resource,
) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    for (name, expr) in resource.properties.iter() {
        let written = instance.get(name).unwrap_or(&mof::Value::Null);
        let mut comparison = Comparison { document, of_type, messages: Vec::new() };
        comparison.compare(name, written, expr.as_value().unwrap_or(&Value::Null));
        let subject = Subject::Resource { id: resource.id.clone(), property: Some(name.into()) };
        caveats.extend(comparison.messages.into_iter().map(|message| subject.clone().caveat(message)));
    }
    caveats
}

struct Comparison<'a> {
    document: &'a mof::Document<'a>,
    of_type: &'a ResourceType,
    messages: Vec<String>,
}

impl Comparison<'_> {
    fn say(&mut self, message: String) {
        if !self.messages.contains(&message) {
            self.messages.push(message);
        }
    }

    fn compare(&mut self, path: &str, written: &mof::Value, read: &Value) {
        let mof_type = self.of_type.mof_types.get(path);
        match (written, read) {
            (mof::Value::Null, Value::Null) => {}
            (mof::Value::Null, _) => self.say(format!(
                "`{path}` is required, and had no value, which is how a MOF holds an empty list. The resource now \
                 gets an empty one."
            )),
            (_, Value::List(items)) => {
                if items.iter().all(|item| item.as_str().is_some()) && dsc::agent_alters(read) {
                    self.say(format!(
                        "The agent dropped the empty items of `{path}`, and split others at `$SEP#`. The resource \
                         now gets the list as it is written."
                    ));
                }
                written
                    .items()
                    .iter()
                    .zip(items.iter())
                    .for_each(|(one, other)| self.compare(path, one, other));
            }
            (mof::Value::Instance(at), _) if is_credential_class(self.document.instances[*at].class) => {
                self.say(format!(
                    "The credential in `{path}` is left out, because a package cannot hold one safely."
                ));
            }
            (mof::Value::Instance(at), Value::Map(fields)) if mof_type.is_some() => {
                let instance = &self.document.instances[*at];
                if let Some(class) = mof_type
                    && !class.eq_ignore_ascii_case(instance.class)
                {
                    self.say(format!("`{path}` held a `{}`, and now holds a `{class}`.", instance.class));
                }
                for (name, field) in fields.iter() {
                    self.compare(
                        &format!("{path}.{name}"),
                        instance.get(name).unwrap_or(&mof::Value::Null),
                        field,
                    );
                }
            }
            (_, Value::Map(pairs)) => self.compare_pairs(path, written.items(), pairs.len()),
            (mof::Value::Text(one), Value::String(other)) if **one != **other => {
                self.say(format!(
                    "`{path}` now has the letter case that its module declares, unlike in the MOF."
                ));
            }
            (mof::Value::Text(_), Value::String(_))
            | (mof::Value::Bool(_), Value::Bool(_))
            | (mof::Value::Int(_), Value::Int(_))
            | (mof::Value::Real(_), Value::Float(_)) => {}
            (mof::Value::Int(_), Value::String(_)) if mof_type.is_some_and(|it| it == dsc::UINT64) => {}
            (mof::Value::Int(one), Value::Float(other)) if *one == *other as i128 => {}
            _ => self.say(format!("`{path}` is now {}, which it was not in the MOF.", read.sort_name())),
        }
    }

    /// A map has one text for each key, in the order of the keys.
    fn compare_pairs(&mut self, path: &str, items: &[mof::Value], kept: usize) {
        let mut keys = Vec::new();
        for item in items {
            let mof::Value::Instance(at) = item else { continue };
            let pair = &self.document.instances[*at];
            if !pair.class.eq_ignore_ascii_case(PAIR_CLASS) {
                return self.say(format!("`{path}` held a `{}`, and is now a map.", pair.class));
            }
            if pair.text("Value").is_none() {
                self.say(format!("An entry of `{path}` had no text as its value, and now has."));
            }
            keys.extend(pair.text("Key"));
        }
        if kept < items.len() {
            let lost = text::count(items.len() - kept, "pair");
            self.say(format!(
                "`{path}` has lost {lost} whose key was missing or came again; the last one counts."
            ));
        }
        // A class gets a hashtable, which has no order. Other resources get the list.
        if self.of_type.implementation != Implementation::Class && !keys.is_sorted() {
            self.say(format!(
                "The entries of `{path}` now reach the resource sorted by key, unlike in the MOF."
            ));
        }
    }
}
