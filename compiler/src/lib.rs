//! The compiler: from sources to a checked [`Project`].
//!
//! `imports` reads the sources, `check` resolves names and types into the typed form of `program`, and `expand`
//! runs that form: it folds what is known, unrolls loops and components, and orders the resources.
//!
//! - Files arrive through a [`Loader`]. Nothing here does IO.
//! - Every line is type-checked once, whether or not a build reaches it.
//! - Every phase runs despite errors. What has one stays silent from then on, so each is reported once.
//! - Values are computed only by the model's evaluator, which also finishes them on the machine.
//! - Recursion follows only the syntax tree and types, whose depths are bounded. [`limits`] bounds the rest.

#![deny(clippy::disallowed_macros, clippy::disallowed_methods, clippy::disallowed_types)]

pub mod callable;
pub mod libraries;
pub mod limits;

mod check;
mod credentials;
mod data;
mod diagnostic;
mod expand;
mod graph;
mod imports;
mod index;
mod jinja;
mod loader;
mod modules;
mod options;
mod parameters;
mod places;
mod program;
mod session;
mod sources;
mod wording;

use std::collections::BTreeMap;
use std::path::Path;

pub use check::operator;
pub use data::parse_json;
pub use diagnostic::{Code, Diagnostic, Fix, Label, Severity};
use dscc_model::scalars::Date;
use dscc_model::{Parameter, Project, Site, Value};
use dscc_package::modules::Definition;
pub use index::{Index, Symbol, SymbolId, SymbolKind};
pub use loader::{EntryKind, FolderEntry, Loader, Memory, Nature};
pub use options::{Given, Options, Purpose};
use parameters::Arguments;
use session::{Excuse, Session};
pub use sources::{FileId, Location, Position, SourceFile, Sources, WrittenBody};

#[derive(Debug, Default)]
pub struct Compilation {
    /// `None` when there is an error.
    pub project: Option<Project>,
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
    pub sources: Sources,
    /// Recorded for [`Purpose::Edit`].
    pub index: Option<Index>,
    /// Only PowerShell can tell whether these parse, and the caller may ask it.
    pub pwsh_bodies: Vec<WrittenBody>,
    places: places::Places,
    /// The names of the `param`s.
    pub parameters: Vec<String>,
    /// Whether the project lacks its Azure blocks, for want of a parameter's value.
    pub is_azure_left_out: bool,
    last_days: BTreeMap<Location, (Date, Excuse)>,
}

/// Compiles the `.dsc` file `entry` and all that it imports.
pub fn compile(entry: &Path, loader: &dyn Loader, options: &Options) -> Compilation {
    let mut session = Session::new(loader, Sources::default());
    let mut compilation = Compilation::default();
    if let Ok(units) = imports::load(entry, &mut session) {
        let purpose = options.purpose;
        let (mut templates, mut modules) = Default::default();
        let (program, index) =
            check::check(&units, &mut session, &mut templates, &mut modules, purpose == Purpose::Edit);
        drop(units);

        let arguments = Arguments::read(&options.parameters, &mut session);
        arguments.report_ambiguous(&program, purpose, &mut session);
        if purpose == Purpose::Build && !program.is_incomplete {
            arguments.report_undeclared(&program.parameters, &program.policy_parameters, &mut session);
        }
        let inputs = expand::Inputs { program: &program, arguments: &arguments, purpose, templates, modules };
        let expand::Expanded { project, places, is_azure_left_out } = expand::expand(inputs, &mut session);
        if let Some(project) = &project {
            credentials::point_out(project, &places, &mut session);
        }
        let project = if session.has_errors() { None } else { project };
        compilation = Compilation {
            project,
            index,
            places,
            parameters: program.parameters,
            is_azure_left_out,
            ..compilation
        };
    }
    compilation.take_over(session);
    compilation
}

impl Compilation {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error)
    }

    /// Where in the sources a part of the project was written.
    pub fn locate(&self, site: &Site) -> Option<Location> {
        self.places.find(site)
    }

    /// Adds what a later step found, at its source line.
    pub fn report(&mut self, code: Code, site: &Site, message: impl Into<String>, help: Option<String>) {
        self.diagnostics.push(Diagnostic { help, ..Diagnostic::new(code, self.locate(site), message) });
    }

    /// Warns of each waiver and exemption whose last day is before `now`, in Unix seconds. Nothing else in a build
    /// knows the time.
    pub fn warn_of_expired(&mut self, now: u64) {
        let expired = self.last_days.iter().filter(|(_, (day, _))| day.has_passed(now));
        for (at, (day, excuse)) in expired.take(limits::DIAGNOSTICS / 2) {
            let message = match excuse {
                Excuse::Waiver => format!("this waiver ended on {day}, so its rule applies again"),
                Excuse::Exemption => {
                    format!("an exemption here ended on {day}, so its machines are judged again")
                }
            };
            let help = "remove it, or give it a later `until`";
            self.diagnostics.push(Diagnostic::new(Code::Expired, *at, message).help(help));
        }
    }

    /// The value of each policy parameter for a local run: from `given`, or else its default. `None` when a
    /// value is missing, ill-typed, or for no parameter of either kind; the diagnostics then say so.
    ///
    /// For a package that has no sources, call it on `Compilation::default()`.
    pub fn policy_values(
        &mut self,
        declared: &[Parameter],
        given: &[Given],
        loader: &dyn Loader,
    ) -> Option<BTreeMap<String, Value>> {
        let mut session = Session::new(loader, std::mem::take(&mut self.sources));
        let values =
            Arguments::read(given, &mut session).bind_policy(declared, &self.parameters, &mut session);
        let values = (!session.has_errors()).then_some(values);
        self.take_over(session);
        values
    }

    /// The same for a preview, which needs no value: only those that are given. A value may also be for one of
    /// `known`, which are the names of all the parameters of what is previewed.
    pub fn given_policy_values(
        &mut self,
        declared: &[Parameter],
        known: &[String],
        given: &[Given],
        loader: &dyn Loader,
    ) -> Option<BTreeMap<String, Value>> {
        let mut session = Session::new(loader, std::mem::take(&mut self.sources));
        let arguments = Arguments::read(given, &mut session);
        arguments.report_undeclared(known, &[], &mut session);
        let value =
            |it: &Parameter| Some((it.name.clone(), arguments.value(&it.name, &it.ty, &mut session)?.ok()?));
        let values = declared.iter().filter_map(value).collect();
        let values = (!session.has_errors()).then_some(values);
        self.take_over(session);
        values
    }

    /// Every version in `folder` of the named DSC modules, and of those that they require. One that is there
    /// but cannot be read is reported.
    pub fn find_modules(
        &mut self,
        folder: &Path,
        names: Vec<String>,
        loader: &dyn Loader,
    ) -> Vec<Definition> {
        let mut session = Session::new(loader, std::mem::take(&mut self.sources));
        let found = modules::find(folder, names, &mut session);
        self.take_over(session);
        found
    }

    fn take_over(&mut self, mut session: Session) {
        session.diagnostics.sort_by_key(|diagnostic| diagnostic.location);
        self.diagnostics.append(&mut session.diagnostics);
        self.pwsh_bodies.append(&mut session.pwsh_bodies);
        self.last_days.append(&mut session.last_days);
        self.sources = session.sources;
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
