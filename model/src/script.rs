//! Resource types that users define with scripts.

use std::time::Duration;

use crate::Property;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Interpreter {
    Sh,
    Bash,
    Python,
    Pwsh,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Script {
    pub interpreter: Interpreter,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ScriptUser {
    Named(String),
    /// Each instance gives the user, in the property of this name.
    Property(String),
}

/// A `resource` declaration. It has a `get` or a `test`, and its bodies are all `pwsh` or none is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ScriptType {
    /// Unique within a configuration, whatever the letter case.
    pub name: String,
    pub properties: Vec<Property>,
    pub get: Option<Script>,
    pub test: Option<Script>,
    pub set: Option<Script>,
    /// For each run of a body.
    pub timeout: Duration,
    /// Whom the bodies run as. It is never set for `pwsh`.
    pub user: Option<ScriptUser>,
}

impl ScriptType {
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(300);

    pub fn is_pwsh(&self) -> bool {
        [&self.get, &self.test, &self.set]
            .into_iter()
            .flatten()
            .any(|body| body.interpreter == Interpreter::Pwsh)
    }

    /// The environment variable that carries a property to an sh, bash or python body.
    pub fn variable(property: &str) -> String {
        format!("DSC_{}", property.to_ascii_uppercase())
    }
}
