//! Checked strings, edits and conflicts.

mod conflicts;
mod edits;
mod scalars;

use dscc_model::{Builtin, Kind, Resource, Value};

fn resource(kind: &str, properties: &[(&str, &str)]) -> Resource {
    let properties = properties.iter().map(|(name, text)| (*name, Value::from(*text))).collect();
    Resource::new("it", Kind::Builtin(Builtin::named(kind).unwrap()), properties)
}
