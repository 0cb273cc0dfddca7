//! A machine in memory, whose resources go wrong in each of the ways that real ones do.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use dscc_host::{Error, Result};
use dscc_model::{
    Configuration, Interpreter, Kind, Platform, Properties, Reason, Report, Resource, ResourceReport, Script,
    ScriptType, Status, Waiver,
};
use dscc_runtime::{Host, Selection, Session, Timing, Verdict};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Right,
    Wrong,
    Unreadable,
    NeedsReboot,
}

/// What a resource's Set does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Set {
    Works,
    Fails,
    /// It makes the change, and then gives an error.
    FailsAfterwards,
    DoesNothing,
    LeavesForReboot,
    /// It works, and puts the resource at this position wrong.
    Disturbs(usize),
    /// It works, but takes effect only with work at the end of the run.
    Defers {
        is_finishable: bool,
    },
    /// It works, and loses something that has no backup.
    Loses,
    /// The type only audits.
    Missing,
}

#[derive(Debug, Clone)]
pub struct Rule {
    pub state: State,
    pub set: Set,
    /// Earlier positions.
    pub depends_on: BTreeSet<usize>,
    pub is_waived: bool,
    pub window: Option<&'static str>,
}

impl Rule {
    pub fn new(state: State, set: Set) -> Self {
        Self { state, set, depends_on: BTreeSet::new(), is_waived: false, window: None }
    }

    pub fn within(self, window: &'static str) -> Self {
        Self { window: Some(window), ..self }
    }

    pub fn after(self, position: usize) -> Self {
        Self { depends_on: [position].into(), ..self }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Machine {
    pub rules: Vec<Rule>,
    pub deferred: BTreeSet<usize>,
    /// Each Set so far, with the state of every resource just before it.
    pub sets: Vec<(usize, Vec<State>)>,
    pub is_locked_by_another: bool,
    pub name: String,
    /// Seconds since 1970, and how many each Set takes.
    pub now: u64,
    pub set_seconds: u64,
    pub timing: Timing,
    /// Whether something that has left the source is still to be undone.
    pub has_leftovers: bool,
    pub has_ended_well: Option<bool>,
    /// The names for `--skip`.
    pub skip: Vec<String>,
}

impl Machine {
    pub fn with(rules: impl Into<Vec<Rule>>) -> Self {
        Self { rules: rules.into(), ..Self::default() }
    }

    pub fn audit(&mut self) -> Report {
        self.run(|session| session.audit())
    }

    pub fn apply(&mut self) -> Result<Report> {
        self.run(|session| session.apply())
    }

    fn run<T>(&mut self, run: impl FnOnce(&mut Session<FakeHost>) -> T) -> T {
        self.sets.clear();
        let configuration = self.configuration();
        let selection = Selection::new(&configuration, &[], &self.skip).unwrap();
        let timing = self.timing;
        let host = FakeHost { machine: RefCell::new(self), configuration: &configuration };
        let mut session = Session::on(host, &configuration, None);
        session.select(selection);
        session.set_timing(timing);
        run(&mut session)
    }

    fn configuration(&self) -> Configuration {
        let body = || Script { interpreter: Interpreter::Sh, text: String::new() };
        let resource = |(position, rule): (usize, &Rule)| {
            let ty = ScriptType {
                name: "Fake".into(),
                properties: Vec::new(),
                get: None,
                test: Some(body()),
                set: (rule.set != Set::Missing).then(body),
                timeout: ScriptType::DEFAULT_TIMEOUT,
                user: None,
            };
            Resource {
                depends_on: rule.depends_on.iter().map(|other| format!("r{other}")).collect(),
                waiver: rule.is_waived.then(|| Waiver { reason: "a test".into(), until: None }),
                window: rule.window.map(Into::into),
                ..Resource::new(format!("r{position}"), Kind::Script(Arc::new(ty)), Properties::default())
            }
        };
        let resources = self.rules.iter().enumerate().map(resource).collect();
        Configuration {
            removed: dscc_model::Removed::Revert,
            ..Configuration::new("Fake", "1.0.0", Platform::Linux, resources)
        }
    }
}

struct FakeHost<'a> {
    machine: RefCell<&'a mut Machine>,
    configuration: &'a Configuration,
}

impl FakeHost<'_> {
    fn verdict(&self, position: usize, status: Status, phrase: &str) -> Verdict {
        Verdict::because(&self.configuration.resources[position], status, phrase)
    }
}

impl Host for FakeHost<'_> {
    type Lock = ();

    fn begin_apply(&mut self) -> Result<()> {
        if self.machine.borrow().is_locked_by_another { Err(Error::new("it is locked")) } else { Ok(()) }
    }

    fn end_apply(&mut self, has_ended_well: bool) {
        self.machine.borrow_mut().has_ended_well = Some(has_ended_well);
    }

    fn test(&self, position: usize) -> Verdict {
        match self.machine.borrow().rules[position].state {
            State::Right => self.verdict(position, Status::Compliant, "right"),
            State::Wrong => Verdict { is_fixable: true, ..self.verdict(position, Status::Drifted, "wrong") },
            State::Unreadable => self.verdict(position, Status::Unknown, "unreadable"),
            State::NeedsReboot => self.verdict(position, Status::NeedsReboot, "waiting for a reboot"),
        }
    }

    fn set(&mut self, position: usize) -> Result<(), Verdict> {
        let machine = &mut **self.machine.borrow_mut();
        machine.sets.push((position, machine.rules.iter().map(|rule| rule.state).collect()));
        machine.now += machine.set_seconds;
        let set = machine.rules[position].set;
        machine.rules[position].state = match set {
            Set::Fails | Set::DoesNothing | Set::Missing => State::Wrong,
            Set::LeavesForReboot => State::NeedsReboot,
            _ => State::Right,
        };
        match set {
            Set::Fails | Set::FailsAfterwards => {
                return Err(self.verdict(position, Status::Failed, "Set broke"));
            }
            Set::Disturbs(other) if other != position => machine.rules[other].state = State::Wrong,
            Set::Defers { .. } => drop(machine.deferred.insert(position)),
            _ => {}
        }
        Ok(())
    }

    fn window(&self, position: usize) -> Result<Option<String>, String> {
        Ok(self.machine.borrow().rules[position].window.map(str::to_owned))
    }

    fn undo_leftovers(&mut self, _: dscc_runtime::Openings<Self>) -> bool {
        std::mem::take(&mut self.machine.borrow_mut().has_leftovers)
    }

    fn leftovers(&mut self, _: bool) -> Option<ResourceReport> {
        let report = ResourceReport::of(&self.configuration.resources[0], Status::Drifted, Vec::new());
        self.machine.borrow().has_leftovers.then(|| ResourceReport { id: "(removed)".into(), ..report })
    }

    fn identity(&self) -> String {
        self.machine.borrow().name.clone()
    }

    fn now(&self) -> u64 {
        self.machine.borrow().now
    }

    fn take_losses(&mut self, position: usize) -> Vec<Reason> {
        let loses = self.machine.borrow().rules[position].set == Set::Loses;
        Vec::from_iter(loses.then(|| Reason::new("Fake", "backup", "it had no backup")))
    }

    fn has_deferred_work(&self) -> bool {
        !self.machine.borrow().deferred.is_empty()
    }

    fn deferred_work_of(&self, position: usize) -> Option<String> {
        self.machine.borrow().deferred.contains(&position).then(|| "a reload".into())
    }

    fn finish_deferred_work(&mut self) -> Vec<(usize, Verdict)> {
        let Machine { deferred, rules, .. } = &mut **self.machine.borrow_mut();
        deferred.retain(|position| rules[*position].set == Set::Defers { is_finishable: false });
        deferred
            .iter()
            .map(|position| (*position, self.verdict(*position, Status::Failed, "no reload")))
            .collect()
    }
}
