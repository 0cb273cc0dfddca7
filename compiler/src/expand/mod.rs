//! Running the typed form: values are folded, loops and components unrolled, and resources put in order.

mod audit_only;
mod calls;
mod configurations;
mod conflicts;
mod controls;
mod deployment;
mod evaluate;
mod instances;
mod late;
mod ordering;
mod references;
mod run;
mod trials;
mod waivers;
mod windows;

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use dscc_model::{Evaluator, Kind, LateScope, NothingLate, Parameter, Project, Released};
use instances::{Draft, Occurrence, OccurrenceId};
use late::{Late, Origin, Partial};
use references::Target;

use crate::check::Templates;
use crate::modules::Modules;
use crate::parameters::Arguments;
use crate::places::Places;
use crate::program::{Program, Routine};
use crate::session::{Reported, Session};
use crate::{Code, Diagnostic, Location, Purpose};

pub struct Inputs<'p> {
    pub program: &'p Program,
    pub arguments: &'p Arguments,
    pub purpose: Purpose,
    pub templates: Templates,
    pub modules: Modules,
}

pub struct Expanded {
    /// `None` if something in it could not be made.
    pub project: Option<Project>,
    pub places: Places,
    pub is_azure_left_out: bool,
}

pub fn expand(inputs: Inputs, session: &mut Session) -> Expanded {
    let Inputs { program, purpose, .. } = inputs;
    let mut expander = Expander {
        inputs,
        session,
        evaluator: Evaluator::new(&NothingLate),
        slots: vec![SlotValue::Failed; program.slots],
        program_slots: None,
        depth: 0,
        origins: Vec::new(),
        instances: 0,
        references: 0,
        is_halted: false,
        places: Places::default(),
        position: Position::default(),
        output: Output::default(),
    };
    expander.run(&program.globals);
    let mut configurations: Vec<_> =
        program.configurations.iter().map(|written| expander.configuration(written)).collect();
    let mut project = Project::default();
    let mut deployed = expander.deployment(&mut project);
    let is_azure_left_out = deployed.is_err();
    // A parameter that only the Azure blocks use needs no value for a local run, and they are then left out.
    if purpose == Purpose::Run && deployed.is_err() {
        (project, deployed) = (Project::default(), Ok(()));
    }
    // An editor has no values for parameters. It keeps the configurations that need none, so that they still get
    // the checks that come after the compiler.
    if purpose == Purpose::Edit && (deployed.is_err() || configurations.iter().any(Result::is_err)) {
        configurations.retain(Result::is_ok);
        (project, deployed) = (Project::default(), Ok(()));
    }
    let configurations = deployed.and(configurations.into_iter().collect());
    let project = configurations.ok().map(|configurations| Project { configurations, ..project });
    if let Some(project) = &project {
        trials::run(project, &expander.places, expander.session);
    }
    Expanded { project, places: expander.places, is_azure_left_out }
}

/// What is in a slot.
#[derive(Clone)]
enum SlotValue {
    Value(Partial),
    /// A component's property that was left out.
    Unset,
    /// A component's property that takes its default if this turns out null.
    UnlessNull(Partial),
    References(Vec<Target>),
    Kind(Kind),
    Function(Rc<Routine>),
    Failed,
}

struct Expander<'p, 's, 'l> {
    inputs: Inputs<'p>,
    session: &'s mut Session<'l>,
    /// One for the whole build, so that its limits are the build's.
    evaluator: Evaluator<'static>,
    slots: Vec<SlotValue>,
    /// Put aside while `slots` are a template's.
    program_slots: Option<Vec<SlotValue>>,
    /// How many expressions enclose the one that is being evaluated.
    depth: usize,
    origins: Vec<Origin>,
    instances: usize,
    references: usize,
    /// A limit on the whole build has been passed.
    is_halted: bool,
    places: Places,
    position: Position,
    output: Output<'p>,
}

/// What surrounds the statement that is being run.
#[derive(Default)]
struct Position {
    component: Option<OccurrenceId>,
    /// The key and value of the current round of each unrolled loop.
    rounds: Vec<[Partial; 2]>,
    /// Each late `if` and `for`, with its condition or items and where they are written.
    scopes: Vec<(LateScope, Late, Location)>,
    /// The late variables that are bound here.
    variables: Vec<String>,
}

/// What the statements of one configuration, or the Azure blocks, have made.
#[derive(Default)]
struct Output<'p> {
    parameters: Vec<(Parameter, Location)>,
    occurrences: Vec<Occurrence<'p>>,
    /// By id in lower case.
    ids: HashMap<String, OccurrenceId>,
    /// By the component instance that they are in, and their name.
    groups: HashMap<(Option<OccurrenceId>, &'p str), Vec<OccurrenceId>>,
    drafts: Vec<Draft>,
    waivers: Vec<waivers::Waived>,
    /// The shortest period of each window that the build knows.
    periods: Vec<(Duration, Location)>,
    azure: Vec<deployment::Block>,
    assignments: Vec<deployment::Assignment>,
    released: Vec<Released>,
    /// Something could not be made, in whole or in part.
    has_failures: bool,
    /// Instances or waivers may be missing, so what depends on having them all is not judged.
    has_gaps: bool,
}

impl Expander<'_, '_, '_> {
    /// Inside a component, it also says for which instance.
    fn report(&mut self, diagnostic: Diagnostic) -> Reported {
        self.report_in(self.position.component, diagnostic)
    }

    fn report_in(&mut self, component: Option<OccurrenceId>, mut diagnostic: Diagnostic) -> Reported {
        self.output.has_failures = true;
        if let Some(component) = component
            && !self.session.is_full()
        {
            let label = format!("in `{}`", self.output.occurrences[component].id);
            diagnostic = diagnostic.related(self.outermost(component).at, label);
        }
        self.session.report(diagnostic)
    }

    /// Stops the build, at a limit that concerns all of it.
    fn halt(&mut self, diagnostic: Diagnostic) -> Reported {
        (self.output.has_failures, self.output.has_gaps) = (true, true);
        if std::mem::replace(&mut self.is_halted, true) { Reported } else { self.report(diagnostic) }
    }

    fn halt_at(&mut self, at: Location, limit: usize, unit: &str) -> Reported {
        self.halt(Diagnostic::new(Code::Limit, at, format!("this would exceed the limit of {limit} {unit}")))
    }
}
