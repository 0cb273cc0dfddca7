//! Names and types. Every line of the sources is checked once, whether or not a build would reach it.

mod bodies;
mod calls;
mod declarations;
mod deployment;
mod expected;
mod expressions;
mod indexing;
mod names;
mod operators;
mod references;
mod relations;
mod resource_types;
mod statements;
mod templates;
mod types;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use dscc_dsl::tree::{Item, Span};
use dscc_model::{Type, Value, dsc};
use names::{Declaration, DeclarationId, Scope};
pub use operators::operator;
pub use relations::is_nothing;
use resource_types::Signature;
pub use statements::{configuration_properties, waiver_properties};
pub use templates::Templates;

use crate::imports::Units;
use crate::modules::Modules;
use crate::program::{Node, Op, Program};
use crate::session::Session;
use crate::{Diagnostic, FileId, Index, Location, limits};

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
    (program, checker.finish())
}

struct Typed {
    node: Node,
    ty: Type,
}

/// One top-level declaration naming another.
struct Use {
    user: DeclarationId,
    used: DeclarationId,
    at: Location,
}

struct Checker<'a, 'l> {
    session: &'a mut Session<'l>,
    /// `None` inside a template, which cannot use another.
    templates: Option<&'a mut Templates>,
    /// Held back, since an attempt at a declaration may be made again.
    diagnostics: Vec<Diagnostic>,
    index: Option<Index>,

    declarations: Vec<Declaration<'a>>,
    file_scopes: HashMap<FileId, Scope<'a>>,
    /// The instances of each component.
    children: Vec<Scope<'a>>,
    components: Vec<(DeclarationId, &'a Item)>,
    built_in: HashMap<&'static str, Rc<Signature>>,
    from_modules: HashMap<*const dsc::ResourceType, Rc<Signature>>,
    /// The declared type of each property of a component.
    field_types: HashMap<DeclarationId, Type>,
    /// The names of the `resource` types so far, in lower case.
    script_names: HashSet<String>,
    /// For each configuration, the type of an assignment's `parameters`.
    policy_types: Vec<Type>,
    uses: Vec<Use>,
    entries: relations::Entries,

    file: FileId,
    /// The blocks around this place, outermost first, without the file.
    scopes: Vec<Scope<'a>>,
    /// The top-level declaration that this place is in.
    owner: Option<DeclarationId>,
    /// The declarations that are being resolved, each waiting for the next.
    resolving: Vec<DeclarationId>,
    /// Those that the current attempt has found unresolved.
    needed: Vec<DeclarationId>,
    /// What the conditions around this place rule out.
    ruled_out: Vec<(Node, Value)>,
    is_in_loop: bool,
    has_actual: bool,
    /// Inside a property of an imported resource, as DSC does.
    ignores_case: bool,
}

impl<'a, 'l> Checker<'a, 'l> {
    fn new(session: &'a mut Session<'l>, templates: Option<&'a mut Templates>, file: FileId) -> Self {
        Self {
            session,
            templates,
            diagnostics: Vec::new(),
            index: None,
            declarations: Vec::new(),
            file_scopes: HashMap::new(),
            children: Vec::new(),
            components: Vec::new(),
            built_in: HashMap::new(),
            from_modules: HashMap::new(),
            field_types: HashMap::new(),
            script_names: HashSet::new(),
            policy_types: Vec::new(),
            uses: Vec::new(),
            entries: relations::Entries::default(),
            file,
            scopes: Vec::new(),
            owner: None,
            resolving: Vec::new(),
            needed: Vec::new(),
            ruled_out: Vec::new(),
            is_in_loop: false,
            has_actual: false,
            ignores_case: false,
        }
    }

    fn finish(self) -> Option<Index> {
        for diagnostic in self.diagnostics {
            self.session.report(diagnostic);
        }
        self.index
    }

    fn at(&self, span: Span) -> Location {
        Location { file: self.file, span }
    }

    fn source(&self, span: Span) -> &str {
        self.session.sources.text(self.at(span))
    }

    fn is_full(&self) -> bool {
        self.diagnostics.len() >= limits::DIAGNOSTICS
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        if !self.is_full() {
            self.diagnostics.push(diagnostic);
        }
    }

    fn typed(&self, op: Op, span: Span, ty: Type) -> Typed {
        Typed { node: Node { op, at: self.at(span) }, ty }
    }

    /// Stands for an expression whose error has been reported.
    fn broken(&self, span: Span) -> Typed {
        self.typed(Op::Broken, span, relations::nothing())
    }

    fn fail(&mut self, span: Span, diagnostic: Diagnostic) -> Typed {
        self.report(diagnostic);
        self.broken(span)
    }
}
