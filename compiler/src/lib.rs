//! The compiler: from sources to a checked [`Project`].
//!
//! - Files arrive through a [`Loader`]. Only [`Disk`] does IO.

pub mod limits;

mod diagnostic;
mod index;
mod loader;
mod options;
mod sources;

use std::collections::BTreeMap;
use std::path::Path;

pub use diagnostic::{Code, Diagnostic, Fix, Label, Severity};
use dscc_model::{Parameter, Project, Site, Value};
pub use index::{Index, Symbol, SymbolId, SymbolKind};
pub use loader::{Disk, Entry, EntryKind, Loader, Memory};
pub use options::{Given, Options, Purpose};
pub use sources::{FileId, Location, Position, SourceFile, Sources};

#[derive(Debug, Default)]
pub struct Compilation {
    /// `None` when there is an error.
    pub project: Option<Project>,
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
    /// Recorded for [`Purpose::Edit`].
    pub index: Option<Index>,
}

/// Compiles the `.dsc` file `entry` and all that it imports.
pub fn compile(_entry: &Path, _loader: &dyn Loader, _options: &Options) -> Compilation {
    let unfinished = Diagnostic::new(Code::Limit, None, "the checker has not landed yet");
    Compilation { diagnostics: vec![unfinished], ..Compilation::default() }
}

impl Compilation {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error)
    }

    /// Where in the sources a part of the project was written.
    pub fn locate(&self, _site: &Site) -> Option<Location> {
        None
    }

    /// Adds what a later step found, at its source line.
    pub fn report(&mut self, code: Code, site: &Site, message: impl Into<String>, help: Option<String>) {
        self.diagnostics.push(Diagnostic { help, ..Diagnostic::new(code, self.locate(site), message) });
    }

    /// The value of each policy parameter for a local run: from `given`, or else its default. `None` when a
    /// value is missing, ill-typed, or for no parameter of either kind; the diagnostics then say so.
    ///
    /// For a package that has no sources, call it on `Compilation::default()`.
    pub fn policy_values(
        &mut self,
        _declared: &[Parameter],
        _given: &[Given],
        _loader: &dyn Loader,
    ) -> Option<BTreeMap<String, Value>> {
        None
    }

    /// Every diagnostic for a terminal, each followed by an empty line.
    pub fn render(&self, colour: bool) -> String {
        self.diagnostics.iter().map(|diagnostic| diagnostic.render(&self.sources, colour) + "\n\n").collect()
    }

    /// Every diagnostic, as a JSON array.
    pub fn to_json(&self) -> serde_json::Value {
        self.diagnostics.iter().map(|diagnostic| diagnostic.to_json(&self.sources)).collect()
    }
}
