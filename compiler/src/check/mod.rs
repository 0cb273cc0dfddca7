//! Names and types. Every line of the sources is checked once, whether or not a build would reach it.

mod bodies;
mod calls;
mod checker;
mod declarations;
mod deployment;
mod expected;
mod expressions;
mod files;
mod functions;
mod generics;
mod indexing;
mod names;
mod operators;
mod references;
mod relations;
mod resource_types;
mod scope;
mod script_types;
mod signature;
mod statements;
mod syntax;
mod templates;
mod texts;
mod types;

use checker::Checker;
pub use checker::Templates;
pub use operators::operator;
pub use relations::{is_nothing, is_nullable, members};
pub use statements::{configuration_properties, waiver_properties};

use crate::Index;
use crate::imports::Units;
use crate::modules::Modules;
use crate::program::Program;
use crate::session::Session;

pub fn check(
    units: &Units,
    session: &mut Session,
    templates: &mut Templates,
    modules: &mut Modules,
    records_index: bool,
) -> (Program, Option<Index>) {
    let mut checker = Checker::new(session, Some(templates), units.units[0].file);
    if records_index {
        checker.start_index();
    }
    let program = checker.project(units, modules);
    for diagnostic in checker.diagnostics {
        checker.session.report(diagnostic);
    }
    (program, checker.index)
}
