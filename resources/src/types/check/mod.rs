//! `Check`.

#[cfg(providers)]
pub(crate) mod provider;

use crate::prelude::schema::*;

resource_type! {
    /// A condition on facts.
    pub struct Check<'a> {
        /// The condition that must be true.
        assert: bool = required(Type::Bool),
        /// What reports say about the condition.
        message: Option<&'a str> = optional(Type::String),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin { can_set: false, ..Check::declaration(&[Platform::Linux, Platform::Windows]) }
}
