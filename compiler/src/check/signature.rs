//! What the body of an instance or block can set.

use std::borrow::Cow;
use std::collections::HashMap;

use dscc_model::{Presence, Property, TriggerKind, Type};

use super::relations;
use crate::SymbolId;
use crate::program::InstanceOf;

pub const DEPENDS_ON: &str = "depends_on";
pub const CONTROLS: &str = "controls";
pub const AUDIT_ONLY: &str = "audit_only";
pub const WINDOW: &str = "window";
pub const WINDOW_DOC: &str =
    "When it may be changed or restarted, such as \"Sat,Sun 02:00-04:00 Europe/London\".";

#[derive(Default)]
pub struct Signature {
    pub name: String,
    pub of: InstanceOf,
    pub properties: Cow<'static, [Property]>,
    /// Each property's type, with null where it can be left out.
    pub expected: Vec<Type>,
    pub positions: HashMap<String, usize>,
    pub triggers: &'static [TriggerKind],
    /// The declaration has a part that could not be read, so it may have any property.
    pub has_gaps: bool,
    pub symbol: SymbolId,
}

impl Signature {
    pub fn new(name: &str, of: InstanceOf, properties: impl Into<Cow<'static, [Property]>>) -> Self {
        let properties = properties.into();
        let expected = properties.iter().map(|property| match property.presence {
            Presence::Required => property.ty.clone(),
            _ if relations::is_nothing(&property.ty) => property.ty.clone(),
            _ => Type::optional(property.ty.clone()),
        });
        let positions =
            properties.iter().enumerate().map(|(at, property)| (property.name.clone(), at)).collect();
        let expected = expected.collect();
        Self { name: name.into(), of, expected, positions, properties, ..Self::default() }
    }
}

/// For a property that names instances: its trigger, or `None` for `depends_on`.
pub fn ordering_property(name: &str) -> Option<Option<TriggerKind>> {
    let trigger = || TriggerKind::ALL.into_iter().find(|kind| kind.property() == name).map(Some);
    if name == DEPENDS_ON { Some(None) } else { trigger() }
}
