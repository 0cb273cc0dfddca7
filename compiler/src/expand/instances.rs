//! Making instances: their ids, a resource's properties, and the way into a component.

use std::ops::Range;

use dscc_model::{
    Expr, Kind, LateScope, Properties, Property, Resource, Size, TriggerKind, Value, dsc, text,
};

use super::late::{Late, Partial};
use super::references::Target;
use super::run::Task;
use super::{Expander, SlotValue};
use crate::places::Locations;
use crate::program::{Argument, Arguments, Instance, InstanceOf, Node};
use crate::session::Reported;
use crate::{Code, Diagnostic, Location, limits, wording};

const HOLDS_NUL: &str = "it holds a NUL character, at which an environment variable ends";

pub type OccurrenceId = usize;

/// A resource, a component instance or an assignment, once for each round of the loops around it.
pub struct Occurrence<'p> {
    pub id: String,
    pub at: Location,
    /// The component instance that it is in.
    pub parent: Option<OccurrenceId>,
    /// The instance of the configuration itself that it is, or is in.
    outermost: OccurrenceId,
    /// It is late in a late `for`.
    pub key: Option<Partial>,
    /// What names an item in reasons, from its late key and those of the components around it.
    item_name: Option<Partial>,
    /// How many unrolled loops are around it.
    rounds: usize,
    title: Option<&'p String>,
    /// With those of the components around it.
    pub controls: Vec<String>,
    /// Its own, or that of the nearest component around it.
    pub window: Option<Partial>,
    /// Why it is never set: its own reason, or that of a component around it.
    pub audit_only: Option<String>,
    /// The drafts that it stands for.
    pub drafts: Range<usize>,
    /// It has an error, so what it contains is not known.
    pub is_opaque: bool,
    pub references: Vec<(Option<TriggerKind>, Target)>,
    /// Whether a trigger is written on it, even one with an error.
    pub has_triggers: bool,
}

impl Occurrence<'_> {
    pub fn has_late_key(&self) -> bool {
        matches!(self.key, Some(Partial::Late(_)))
    }
}

pub struct Draft {
    pub resource: Resource,
    pub occurrence: OccurrenceId,
    pub place: Locations,
    pub type_at: Location,
    /// Some property has an error, and is missing from the resource.
    pub is_broken: bool,
}

impl<'p> Expander<'p, '_, '_> {
    pub(super) fn outermost(&self, occurrence: OccurrenceId) -> &Occurrence<'p> {
        &self.output.occurrences[self.output.occurrences[occurrence].outermost]
    }

    pub(super) fn instance(
        &mut self,
        instance: &'p Instance,
        tasks: &mut Vec<Task<'p>>,
    ) -> Result<(), Reported> {
        let occurrence =
            self.make(&instance.name, instance.at, instance.key.as_ref(), instance.title.as_ref())?;
        self.run(&instance.arguments.lets);
        self.output.has_failures |= self.give_controls(occurrence, instance.controls.as_ref()).is_err();
        self.output.has_failures |= self.give_audit_only(occurrence, instance.audit_only.as_ref()).is_err();
        self.output.has_failures |= self.give_window(occurrence, instance.window.as_ref()).is_err();
        for (trigger, references) in &instance.references {
            self.output.occurrences[occurrence].has_triggers |= trigger.is_some();
            match self.targets(references) {
                Ok(targets) => self.output.occurrences[occurrence]
                    .references
                    .extend(targets.into_iter().map(|target| (*trigger, target))),
                Err(Reported) => self.output.has_failures = true,
            }
        }
        let kind = match &instance.of {
            InstanceOf::Builtin(builtin) => Some(Kind::Builtin(builtin)),
            InstanceOf::Imported(imported) => Some(Kind::Imported(imported.clone())),
            InstanceOf::Script(slot) => match &self.slots[*slot] {
                SlotValue::Kind(kind) => Some(kind.clone()),
                _ => None,
            },
            InstanceOf::Component(index) if !self.inputs.program.components[*index].is_endless => {
                self.enter_component(occurrence, *index, &instance.arguments, tasks);
                return Ok(());
            }
            InstanceOf::Component(_) | InstanceOf::Unknown => None,
        };
        match kind {
            Some(kind) => self.resource(occurrence, kind, instance),
            None => (self.output.occurrences[occurrence].is_opaque, self.output.has_failures) = (true, true),
        }
        Ok(())
    }

    /// Gives an instance its id, which must be new.
    pub(super) fn make(
        &mut self,
        name: &'p str,
        at: Location,
        key: Option<&Node>,
        title: Option<&'p String>,
    ) -> Result<OccurrenceId, Reported> {
        self.instances += 1;
        if self.instances > limits::INSTANCES {
            return Err(self.halt_at(at, limits::INSTANCES, "instances in one build"));
        }
        let parent = self.position.component;
        let inherited = parent.and_then(|parent| self.output.occurrences[parent].item_name.clone());
        let (label, late_key) = match key {
            None => (None, None),
            Some(node) => match self.evaluate(node)? {
                Partial::Known(key) => (Some(key.to_text()), None),
                Partial::Late(late) => (self.label_of_rounds(), Some(self.late_key(late, node.at)?)),
            },
        };
        let id = self.id(parent, name, label.as_deref());
        self.check_id(&id, label.as_deref(), key.map_or(at, |key| key.at))?;
        self.spend(at, 16 + id.len() / 4)?;

        let occurrence = self.output.occurrences.len();
        let first = *self.output.ids.entry(id.to_lowercase()).or_insert(occurrence);
        if first != occurrence {
            return Err(self.report(self.repeated_id(first, &id, at)));
        }
        self.output.groups.entry((parent, name)).or_default().push(occurrence);
        let key = late_key.clone().or_else(|| Some(Partial::Known(label?.into())));
        let item_name = match (inherited, late_key) {
            (Some(outer), Some(own)) => self.text(at, vec![outer, Partial::Known("/".into()), own]).ok(),
            (outer, own) => own.or(outer),
        };
        let (around, drafts) =
            (parent.map(|parent| &self.output.occurrences[parent]), self.output.drafts.len());
        self.output.occurrences.push(Occurrence {
            id,
            at,
            parent,
            outermost: around.map_or(occurrence, |around| around.outermost),
            key,
            item_name,
            rounds: self.position.rounds.len(),
            title: title.or(around.and_then(|around| around.title)),
            controls: Vec::new(),
            window: None,
            audit_only: None,
            drafts: drafts..drafts,
            is_opaque: false,
            references: Vec::new(),
            has_triggers: false,
        });
        Ok(occurrence)
    }

    pub(super) fn id(&self, parent: Option<OccurrenceId>, name: &str, key: Option<&str>) -> String {
        let [prefix, dot] = parent.map_or([""; 2], |parent| [&self.output.occurrences[parent].id, "."]);
        let [open, key, close] = key.map_or([""; 3], |key| ["[", key, "]"]);
        [prefix, dot, name, open, key, close].concat()
    }

    fn late_key(&mut self, key: Late, at: Location) -> Result<Partial, Reported> {
        let is_in_late_loop =
            self.position.scopes.iter().any(|(scope, ..)| matches!(scope, LateScope::For { .. }));
        self.refuse_secret(&Partial::Late(key.clone()), at, "be part of an id")?;
        if is_in_late_loop {
            Ok(Partial::Late(key))
        } else {
            Err(self.too_late(&key, at, "a key outside a late `for`"))
        }
    }

    /// A late key cannot be part of an id, so the unrolled loops around it tell its instances apart.
    fn label_of_rounds(&self) -> Option<String> {
        let outside =
            self.position.component.map_or(0, |component| self.output.occurrences[component].rounds);
        let label = |[key, value]: &[Partial; 2]| match (key.known(), value.known()) {
            (Some(Value::Int(_)), Some(item @ (Value::String(_) | Value::Int(_)))) => item.to_text(),
            (key, _) => key.map(Value::to_text).unwrap_or_default(),
        };
        let rounds = &self.position.rounds[outside..];
        (!rounds.is_empty()).then(|| text::join(rounds.iter().map(label), ","))
    }

    fn check_id(&mut self, id: &str, key: Option<&str>, at: Location) -> Result<(), Reported> {
        let diagnostic = match key {
            _ if id.len() > limits::ID_BYTES => {
                let message = format!(
                    "the id `{}` would exceed the limit of {} bytes",
                    text::shorten(id, 60),
                    limits::ID_BYTES
                );
                Diagnostic::new(Code::Limit, at, message)
            }
            Some(key) if key.is_empty() || key.contains(char::is_control) => {
                Diagnostic::new(Code::BadName, at, format!("{:?} cannot be a key", text::shorten(key, 60)))
                    .help("a key is part of the instance's id, so it is one line of text that is not empty")
            }
            _ => return Ok(()),
        };
        Err(self.report(diagnostic))
    }

    fn repeated_id(&self, first: OccurrenceId, id: &str, at: Location) -> Diagnostic {
        let first = &self.output.occurrences[first];
        if first.id != id {
            return wording::case_clash(&first.id, first.at, id, at);
        }
        let diagnostic =
            Diagnostic::new(Code::DuplicateName, at, format!("there are two instances named `{id}`"));
        match (first.at == at, self.position.scopes.is_empty()) {
            (true, _) => diagnostic
                .help("two rounds of the loop give the same key; make it differ, or loop over `unique(…)`"),
            (false, true) => diagnostic.related(first.at, "the first is here"),
            (false, false) => diagnostic.related(first.at, "the first is here").help(
                "the package holds every branch that the machine chooses among, so each needs its own name",
            ),
        }
    }

    fn enter_component(
        &mut self,
        occurrence: OccurrenceId,
        index: usize,
        arguments: &Arguments,
        tasks: &mut Vec<Task<'p>>,
    ) {
        let component = &self.inputs.program.components[index];
        let mut given = Vec::with_capacity(arguments.values.len());
        for Argument { property, at, value, falls_back } in &arguments.values {
            let (slot, name) = &component.properties[*property];
            let hold = if *falls_back { SlotValue::UnlessNull } else { SlotValue::Value };
            let value = self.evaluate(value).map(|value| hold(self.named(name.clone(), *at, value)));
            self.output.has_failures |= value.is_err();
            given.push((*slot, value.unwrap_or(SlotValue::Failed)));
        }
        // A misspelt property would take its default, and might then be blamed for more.
        let unset = if arguments.is_broken { SlotValue::Failed } else { SlotValue::Unset };
        self.output.has_failures |= arguments.is_broken;
        component.properties.iter().for_each(|(slot, _)| self.slots[*slot] = unset.clone());
        given.into_iter().for_each(|(slot, value)| self.slots[slot] = value);
        if self
            .spend(self.output.occurrences[occurrence].at, component.properties.len() + component.body.len())
            .is_ok()
        {
            self.position.component = Some(occurrence);
            tasks.extend([Task::LeaveComponent(occurrence), Task::Statements(&component.body)]);
        }
    }

    pub(super) fn leave_component(&mut self, occurrence: OccurrenceId) {
        let occurrence = &mut self.output.occurrences[occurrence];
        occurrence.drafts.end = self.output.drafts.len();
        self.position.component = occurrence.parent;
    }

    fn resource(&mut self, occurrence: OccurrenceId, kind: Kind, instance: &Instance) {
        let mut is_broken = instance.arguments.is_broken;
        let mut properties = Properties::default();
        let mut place =
            Locations { at: instance.at, properties: Vec::with_capacity(instance.arguments.values.len()) };
        for Argument { property, at, value, .. } in &instance.arguments.values {
            let declared = &kind.properties()[*property];
            place.properties.push((declared.name.clone(), *at));
            match self.property(&kind, declared, value) {
                Ok(value) => properties.insert(&*declared.name, value),
                Err(Reported) => is_broken = true,
            }
            if matches!(kind, Kind::Script(_))
                && kind.runs_in_engine()
                && let Some(why) = properties.value(&declared.name).and_then(unfit_for_environment)
            {
                let message =
                    format!("`{}` cannot reach the bodies of `{}`: {why}", declared.name, kind.name());
                self.report(Diagnostic::new(Code::BadValue, value.at, message));
                is_broken = true;
            }
        }
        if let Some((name, cause)) = self.evaluator.blanks.problem(&kind, &properties) {
            self.report(Diagnostic::new(Code::BadValue, place.of(Some(name)), cause.to_string()));
            is_broken = true;
        }
        let copies: usize = self.position.scopes.iter().map(|(_, late, _)| late.steps()).sum();
        is_broken |= self.spend(instance.at, copies + kind.properties().len()).is_err();
        is_broken |= self.check_audit_only(occurrence, &kind).is_err();
        self.output.has_failures |= is_broken;

        let own = &mut self.output.occurrences[occurrence];
        own.drafts.end += 1;
        let resource = Resource {
            title: own.title.cloned(),
            controls: std::mem::take(&mut own.controls),
            audit_only: own.audit_only.clone().filter(|_| kind.runs_in_engine()),
            scopes: self.position.scopes.iter().map(|(scope, ..)| scope.clone()).collect(),
            item_name: own.item_name.clone().map(Partial::into_expr),
            ..Resource::new(&*own.id, kind, properties)
        };
        self.output.drafts.push(Draft { resource, occurrence, place, type_at: instance.type_at, is_broken });
    }

    fn property(&mut self, kind: &Kind, declared: &Property, node: &Node) -> Result<Expr, Reported> {
        let at = node.at;
        let late = match self.evaluate(node)? {
            Partial::Known(Value::Null) => return Ok(Value::Null.into()),
            Partial::Known(value) if matches!(kind, Kind::Imported(_)) => {
                let respelled = Partial::Known(dsc::respell(&declared.ty, &value));
                return self.conform(at, &declared.ty, respelled).map(Partial::into_expr);
            }
            // A record that was put together elsewhere may still hold null fields.
            whole @ Partial::Known(Value::List(_) | Value::Map(_)) => {
                return self.conform(at, &declared.ty, whole).map(Partial::into_expr);
            }
            Partial::Known(value) => {
                let size = self.evaluated(at, Size::of(&value))?;
                return self.spend(at, size.steps_to_read()).map(|()| value.into());
            }
            Partial::Late(late) => late,
        };
        if !kind.runs_in_engine()
            && let Some(parameter) = direct_parameter(declared, &late)
        {
            return Ok(parameter);
        }
        // An imported resource gets its values in memory, and what it says is withheld if one is secret.
        let takes_secret =
            |it: &Property| it.takes_secret || (matches!(kind, Kind::Imported(_)) && !it.is_key);
        if late.rest.is_secret && !takes_secret(declared) {
            let message = format!("`{}` of `{}` cannot take a secret", declared.name, kind.name());
            let takers = kind.properties().iter().filter(|property| takes_secret(property));
            let takers = wording::names(takers.map(|property| property.name.as_str()));
            let mut help = "reports, or a program's arguments, would show it".to_owned();
            if !takers.is_empty() {
                help += &format!("; a secret can go in {takers}");
            }
            return Err(self.report_late(&late, Diagnostic::new(Code::SecretExposed, at, message).help(help)));
        }
        self.spend(at, late.steps())?;
        // The engine conforms every late property to its type.
        Ok(match Partial::Late(late).into_expr() {
            Expr::Conform(ty, inner) if *ty.required() == declared.ty => *inner,
            expr => expr,
        })
    }

    /// The properties of a block that is needed at build time, with their places.
    pub(super) fn settings(
        &mut self,
        arguments: &'p Arguments,
        declared: &[Property],
        at: Location,
    ) -> (Result<Properties, Reported>, Locations) {
        self.run(&arguments.lets);
        let (mut properties, mut place) = (Properties::default(), Locations { at, properties: Vec::new() });
        let mut outcome = if arguments.is_broken { Err(Reported) } else { Ok(()) };
        for Argument { property, at, value, .. } in &arguments.values {
            let Property { name, ty, .. } = &declared[*property];
            place.properties.push((name.clone(), *at));
            let known = self.evaluate(value).and_then(|given| match given {
                Partial::Late(late) => Err(self.too_late(&late, value.at, &format!("`{name}`"))),
                Partial::Known(Value::Null) => Ok(given),
                known => self.conform(value.at, ty, known),
            });
            outcome = known.map(|value| properties.insert(&**name, value.into_expr())).and(outcome);
        }
        self.output.has_failures |= outcome.is_err();
        (outcome.map(|()| properties), place)
    }
}

/// Azure can write a parameter into one property as a string. Anything else that is late needs the engine.
fn direct_parameter(declared: &Property, late: &Late) -> Option<Expr> {
    let mut expr = &late.rest.expr;
    while let Expr::Conform(_, inner) = expr {
        expr = inner;
    }
    (matches!(expr, Expr::Parameter(_)) && dscc_package::takes_bound_text(&declared.ty)).then(|| expr.clone())
}

/// Why a body could not be given this value in a variable. A late one is judged on the machine.
fn unfit_for_environment(value: &Value) -> Option<&'static str> {
    let holds = |value: &Value, byte| value.as_bytes().is_some_and(|bytes| bytes.contains(&byte));
    match value {
        Value::List(items) if items.iter().any(|item| holds(item, b'\n')) => {
            Some("an item holds a line end, and a list is passed as one item a line")
        }
        Value::List(items) if items.iter().any(|item| holds(item, 0)) => Some(HOLDS_NUL),
        _ => holds(value, 0).then_some(HOLDS_NUL),
    }
}
