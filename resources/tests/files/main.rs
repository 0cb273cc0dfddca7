//! Edits to files, and conflicts between resources.

mod conflicts;
mod edits;

use dscc_model::{Kind, Resource, Value};

fn resource(kind: &str, properties: &[(&str, &str)]) -> Resource {
    let properties = properties.iter().map(|(name, text)| (*name, Value::from(*text))).collect();
    Resource::new("it", Kind::Builtin(dscc_resources::named(kind).unwrap()), properties)
}
