//! Running statements. What is still to do is kept in a list, so deep components take no recursion.

use dscc_model::{
    BinaryOp, Expr, Kind, LateScope, Parameter, Presence, ScriptType, ScriptUser, UnaryOp, Value, scalars,
};

use super::evaluate::Rounds;
use super::instances::OccurrenceId;
use super::late::{Cause, Late, Partial};
use super::{Expander, SlotValue};
use crate::program::{Binding, Each, Node, Param, ResourceType, Statement};
use crate::session::Reported;
use crate::{Location, Purpose, check, parameters};

pub enum Task<'p> {
    Statements(&'p [Statement]),
    Rounds(&'p Each, &'p [Statement], std::vec::IntoIter<[Partial; 2]>),
    Branches(&'p [(Node, Vec<Statement>)]),
    /// Puts the position back as it was: its rounds, scopes and variables.
    Return([usize; 3]),
    /// Makes the innermost late `if` its own `else`.
    Otherwise(Late, Location),
    LeaveComponent(OccurrenceId),
}

impl<'p> Expander<'p, '_, '_> {
    pub(super) fn run(&mut self, statements: &'p [Statement]) {
        let mut tasks = vec![Task::Statements(statements)];
        while let Some(task) = tasks.pop() {
            if self.is_halted {
                (self.output.has_failures, self.output.has_gaps) = (true, true);
                self.position = Default::default();
                return;
            }
            if self.perform(task, &mut tasks).is_err() {
                (self.output.has_failures, self.output.has_gaps) = (true, true);
            }
        }
    }

    /// An error means that instances or waivers may be missing.
    fn perform(&mut self, task: Task<'p>, tasks: &mut Vec<Task<'p>>) -> Result<(), Reported> {
        match task {
            Task::Statements([]) | Task::Branches([]) => {}
            Task::Statements([first, rest @ ..]) => {
                tasks.push(Task::Statements(rest));
                return self.statement(first, tasks);
            }
            Task::Rounds(each, body, mut rounds) => {
                if let Some(round) = rounds.next() {
                    tasks.extend([Task::Rounds(each, body, rounds), self.way_back(), Task::Statements(body)]);
                    self.position.rounds.push(round.clone());
                    self.start_round(each, round);
                }
            }
            Task::Branches([(condition, body), rest @ ..]) => match self.evaluate(condition)? {
                Partial::Known(Value::Bool(true)) => tasks.push(Task::Statements(body)),
                Partial::Known(_) => tasks.push(Task::Branches(rest)),
                Partial::Late(late) => {
                    let back = self.way_back();
                    self.enter_scope(LateScope::If(late.rest.expr.clone()), late.clone(), condition.at)?;
                    tasks.push(back);
                    if !rest.is_empty() {
                        tasks.extend([Task::Branches(rest), Task::Otherwise(late, condition.at)]);
                    }
                    tasks.push(Task::Statements(body));
                }
            },
            Task::Otherwise(condition, at) => {
                let negated = Expr::Unary(UnaryOp::Not, condition.rest.expr.clone().into());
                self.position.scopes.pop();
                self.enter_scope(LateScope::If(negated), condition, at)?;
            }
            Task::Return([rounds, scopes, variables]) => {
                self.position.rounds.truncate(rounds);
                self.position.scopes.truncate(scopes);
                self.position.variables.truncate(variables);
            }
            Task::LeaveComponent(occurrence) => self.leave_component(occurrence),
        }
        Ok(())
    }

    fn way_back(&self) -> Task<'p> {
        Task::Return([self.position.rounds.len(), self.position.scopes.len(), self.position.variables.len()])
    }

    fn enter_scope(&mut self, scope: LateScope, late: Late, at: Location) -> Result<(), Reported> {
        self.refuse_secret(&Partial::Late(late.clone()), at, "decide which resources there are")?;
        self.spend(at, late.steps())?;
        self.position.scopes.push((scope, late, at));
        Ok(())
    }

    fn statement(&mut self, statement: &'p Statement, tasks: &mut Vec<Task<'p>>) -> Result<(), Reported> {
        match statement {
            Statement::Let(binding, value) => {
                let value = self.evaluate(value);
                self.set(binding, value);
            }
            Statement::LetReferences(slot, references) => {
                self.slots[*slot] = self.targets(references).map_or(SlotValue::Failed, SlotValue::References);
            }
            Statement::Function(slot, routine) => self.slots[*slot] = SlotValue::Function(routine.clone()),
            Statement::Param(param) => {
                let value =
                    if param.is_policy { self.policy_parameter(param) } else { self.parameter(param) };
                self.slots[param.binding.slot] = value.map_or(SlotValue::Failed, SlotValue::Value);
            }
            Statement::Default(binding, default) => self.fill_in(binding, default),
            Statement::ResourceType(declared) => {
                self.slots[declared.binding.slot] =
                    self.resource_type(declared).map_or(SlotValue::Failed, SlotValue::Kind);
            }
            Statement::Instance(instance) => return self.instance(instance, tasks),
            Statement::Waive(waive) => return self.waive(waive),
            Statement::For(each, body) => {
                tasks.push(self.way_back());
                match self.rounds(each)? {
                    Rounds::Known(rounds) => tasks.push(Task::Rounds(each, body, rounds.into_iter())),
                    Rounds::Late { variable, items } => {
                        self.enter_scope(
                            LateScope::For { variable, items: items.rest.expr.clone() },
                            items,
                            each.source.at,
                        )?;
                        tasks.push(Task::Statements(body));
                    }
                }
            }
            Statement::If(branches) => tasks.push(Task::Branches(branches)),
            Statement::Azure(at, arguments) => self.azure(*at, arguments),
            Statement::Assignment(assignment) => return self.assignment(assignment),
            Statement::Broken => return Err(Reported),
        }
        Ok(())
    }

    fn parameter(
        &mut self,
        Param { binding, ty, default, is_for_configurations, .. }: &Param,
    ) -> Result<Partial, Reported> {
        if check::is_nothing(ty) {
            return Err(Reported);
        }
        let given = self.inputs.arguments.value(&binding.name, ty, self.session);
        let is_needed = match self.inputs.purpose {
            Purpose::Build => true,
            Purpose::Run => *is_for_configurations,
            Purpose::Edit => false,
        };
        let value = match (given, default) {
            (Some(given), _) => {
                let given = self.evaluator.made(given?);
                self.evaluated(binding.at, given)
            }
            (None, Some(default)) => self.evaluate_now(default, "a parameter's default"),
            (None, None) if is_needed => {
                Err(self.report(parameters::missing(&binding.name, ty, Some(binding.at))))
            }
            (None, None) => Err(Reported),
        };
        value.map(Partial::Known)
    }

    fn policy_parameter(
        &mut self,
        Param { binding, ty, default, description, .. }: &Param,
    ) -> Result<Partial, Reported> {
        let default =
            default.as_ref().map(|default| self.evaluate_now(default, "a parameter's default")).transpose();
        self.output.has_failures |= default.is_err();
        let name = binding.name.to_string();
        let parameter = Parameter {
            name: name.clone(),
            ty: ty.clone(),
            default: default?,
            description: description.clone(),
        };
        self.evaluator.blanks.note_default(&name, parameter.default.as_ref());
        self.output.parameters.push((parameter, binding.at));
        self.late_source(binding.at, Cause::PolicyParameter(binding.name.clone()), Vec::new(), |_| {
            Expr::Parameter(name)
        })
    }

    fn fill_in(&mut self, binding: &Binding, default: &Node) {
        let value = match self.slots[binding.slot].clone() {
            SlotValue::Unset | SlotValue::UnlessNull(Partial::Known(Value::Null)) => self.evaluate(default),
            SlotValue::UnlessNull(known @ Partial::Known(_)) => Ok(known),
            SlotValue::UnlessNull(late) => self
                .evaluate(default)
                .and_then(|default| self.binary(binding.at, BinaryOp::OrElse, vec![late, default])),
            _ => return,
        };
        self.set(binding, value);
    }

    fn resource_type(&mut self, declared: &'p ResourceType) -> Result<Kind, Reported> {
        self.run(&declared.lets);
        let with_default = |(property, default): &(dscc_model::Property, Option<Node>)| {
            let presence = match self.evaluate_or_null(default.as_ref(), "a property's default")? {
                Value::Null => property.presence.clone(),
                value => Presence::Default(value),
            };
            Ok(dscc_model::Property { presence, ..property.clone() })
        };
        let properties: Vec<_> = declared.properties.iter().map(with_default).collect();
        let timeout = self.evaluate_or_null(declared.timeout.as_ref(), "`timeout`")?;
        let timeout = timeout.as_str().and_then(|text| scalars::duration(text).ok());
        let user = match &declared.user {
            Some(crate::program::ScriptUser::Named(name)) => {
                Some(ScriptUser::Named(self.evaluate_or_null(Some(name), "`user`")?.to_text()))
            }
            Some(crate::program::ScriptUser::Property(name)) => Some(ScriptUser::Property(name.clone())),
            None => None,
        };
        let script = ScriptType {
            name: declared.binding.name.to_string(),
            properties: properties.into_iter().collect::<Result<_, Reported>>()?,
            get: declared.get.clone(),
            test: declared.test.clone(),
            set: declared.set.clone(),
            timeout: timeout.unwrap_or(ScriptType::DEFAULT_TIMEOUT),
            user,
        };
        Ok(Kind::Script(script.into()))
    }
}
