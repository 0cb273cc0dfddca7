//! The declarations, readers and editors of the types for logins, accounts and settings.

mod declarations;
mod pam;
mod setting;
mod sshd;

use dscc_model::{Kind, Properties, Resource, Value};

/// An instance whose properties are given as JSON.
fn instance(kind: &str, json: serde_json::Value) -> Resource {
    let kind = Kind::Builtin(dscc_resources::named(kind).expect("a built-in type"));
    let conformed = |(name, json): (&String, _)| {
        let property = kind.property(name).expect("a declared property");
        (name.clone(), property.ty.conform(&Value::from_json(json)).expect("a value of its type"))
    };
    let properties: Properties = json.as_object().expect("an object").iter().map(conformed).collect();
    Resource::new("it", kind, properties)
}

fn problems(resource: &Resource) -> Vec<String> {
    resource.problems(&resource.properties).into_iter().map(|problem| problem.message).collect()
}

/// `base` with the entries of `more` added.
fn with(mut base: serde_json::Value, more: serde_json::Value) -> serde_json::Value {
    base.as_object_mut().expect("an object").extend(more.as_object().expect("an object").clone());
    base
}
