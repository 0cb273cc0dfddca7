//! A configuration as one machine would get it, with the errors and conflicts that the machine would meet.

use dscc_compiler::Code;
use dscc_model::window::Window;
use dscc_model::{
    ACTUAL, BinaryOp, Claimant, Configuration, EvalError, Evaluator, Expr, Gap, Item, Late, LateScope, Part,
    Properties, Resource, UnaryOp, Waiver, conflicts,
};

use super::answers::{is_withheld, withheld};

pub struct Finished<'a> {
    pub configuration: &'a Configuration,
    pub instances: Vec<Instance<'a>>,
}

/// A resource, or one item of its late `for`.
pub struct Instance<'a> {
    pub resource: &'a Resource,
    /// With the item's name: `home[alice]`.
    pub id: String,
    /// What only the machine can work out is still an expression.
    pub properties: Properties,
    /// The scopes that only the machine can decide.
    pub undecided: Vec<LateScope>,
    /// The one that holds on this machine.
    pub waiver: Option<&'a Waiver>,
    /// Whether only the machine can tell if a late waiver holds.
    pub may_be_waived: bool,
    pub failures: Vec<Failure>,
}

pub struct Failure {
    pub code: Code,
    pub property: Option<String>,
    pub message: String,
}

impl<'a> Finished<'a> {
    pub fn of(configuration: &'a Configuration, late: &dyn Late) -> Self {
        let instances =
            configuration.resources.iter().flat_map(|resource| instances(resource, late)).collect();
        let mut finished = Self { configuration, instances };
        finished.add_conflicts();
        finished
    }

    fn add_conflicts(&mut self) {
        let takes_part =
            |it: &Instance| it.waiver.is_none() && it.undecided.is_empty() && it.failures.is_empty();
        let claimants = self.instances.iter().enumerate().filter(|(_, it)| takes_part(it));
        let claimants = claimants.map(|(index, it)| Claimant {
            index,
            kind: &it.resource.kind,
            properties: &it.properties,
            scopes: &[],
        });
        for conflict in conflicts(claimants) {
            let message =
                format!("it and `{}` disagree about {conflict}", self.instances[conflict.first.index].id);
            let failure = Failure { code: Code::Conflict, property: Some(conflict.second.property), message };
            self.instances[conflict.second.index].failures.push(failure);
        }
    }
}

/// One for each item that the resource applies to, or may.
pub fn instances<'a>(resource: &'a Resource, late: &dyn Late) -> Vec<Instance<'a>> {
    let items = resource.finish(&mut Evaluator::new(late));
    // Looking into the gaps is work that no machine does, so it has steps of its own.
    let mut evaluator = Evaluator::new(late);
    let instance = |mut item: Item<'a>| {
        let mut variables = std::mem::take(&mut item.variables);
        variables.push((ACTUAL.into(), withheld()));
        evaluator.with_variables(&variables, |evaluator| Instance::new(resource, item, evaluator))
    };
    items.into_iter().map(instance).collect()
}

impl<'a> Instance<'a> {
    fn new(resource: &'a Resource, mut item: Item<'a>, evaluator: &mut Evaluator) -> Self {
        let now = dscc_host::unix_seconds();
        // The evaluator has the item's variables already.
        let late_waiver = resource.late_waiver_of(&item.variables, evaluator, now);
        let everywhere = resource.waiver.as_ref().filter(|_| resource.is_waived(now));
        let waiver = everywhere.or(late_waiver.as_ref().ok().copied().flatten());
        let may_be_waived = late_waiver.is_err();
        let mut undecided: Vec<_> = item.undecided().cloned().collect();
        if let Err(gap) = late_waiver
            && let Part::Waiver(when) = gap.part
        {
            item.gaps.insert(undecided.len(), gap);
            undecided.push(LateScope::If(Expr::Unary(UnaryOp::Not, when.clone().into())));
        }
        let mut instance = Self {
            resource,
            id: item
                .name
                .as_ref()
                .map_or_else(|| resource.id.clone(), |name| format!("{}[{name}]", resource.id)),
            undecided,
            properties: item.properties.into_owned(),
            waiver,
            may_be_waived,
            failures: Vec::new(),
        };
        // What is under an undecided scope may be harmless wherever it applies, so then only that scope is judged.
        let judged = if instance.undecided.is_empty() { item.gaps.len() } else { 1 };
        for Gap { part, cause } in item.gaps.into_iter().take(judged) {
            instance.look_into(part, Some(cause), evaluator);
        }
        if instance.undecided.is_empty() {
            for condition in resource.kind.properties().iter().filter(|it| it.is_condition) {
                instance.look_into(Part::Property(&condition.name), None, evaluator);
            }
            if instance.failures.is_empty() {
                let problems = resource.problems(&instance.properties).into_iter();
                let failure = |it: dscc_model::Problem| Failure {
                    code: Code::BrokenRule,
                    property: it.property,
                    message: it.message,
                };
                instance.failures.extend(problems.map(failure));
            }
        }
        let why = match resource.finish_window(evaluator) {
            Ok(window) => window.and_then(|window| Window::parse(&window).err()),
            Err(cause) => (!is_withheld(&cause)).then(|| cause.to_string()),
        };
        if let Some(why) = why {
            let message = format!("cannot work out its window: {why}");
            instance.failures.push(Failure { code: Code::Evaluation, property: None, message });
        }
        if instance.waiver.is_some() {
            instance.failures.clear();
        }
        instance
    }

    /// Evaluation stops at the first secret, but a machine would go on, and may meet an error further along.
    fn look_into(&mut self, part: Part, cause: Option<EvalError>, evaluator: &mut Evaluator) {
        let (expr, property) = match part {
            Part::Scope(LateScope::If(expr) | LateScope::For { items: expr, .. }) => (Some(expr), None),
            Part::Waiver(when) => (Some(when), None),
            Part::Name => (self.resource.item_name.as_ref(), None),
            Part::Property(name) => (self.resource.properties.expr(name), Some(name)),
        };
        let Some(expr) = expr else { return };
        let cause = match (reduce(expr, evaluator), cause) {
            (_, Some(cause)) if !is_withheld(&cause) && cause != EvalError::Secret => cause,
            (Err(cause), _) => cause,
            (Ok(reduced), _) => {
                if let Some(name) = property {
                    self.properties.insert(name, reduced);
                }
                return;
            }
        };
        let message = format!("cannot work out {part}: {cause}");
        self.failures.push(Failure {
            code: Code::Evaluation,
            property: property.map(str::to_owned),
            message,
        });
    }

    /// Whether a value or a scope needs what only the machine has, and so could not be checked.
    pub fn is_open(&self) -> bool {
        let is_late = |it: &dscc_model::Property| !it.is_condition && self.properties.is_late(&it.name);
        !self.undecided.is_empty() || self.resource.kind.properties().iter().any(is_late)
    }
}

/// The expression with a value for each part that needs nothing withheld. It goes only where a machine is sure to go.
fn reduce(expr: &Expr, evaluator: &mut Evaluator) -> Result<Expr, EvalError> {
    match evaluator.evaluate(expr) {
        Ok(value) => return Ok(value.into()),
        // The evaluator keeps a cause to itself where a secret is near, and the part that has it will tell.
        Err(cause) if is_withheld(&cause) || cause == EvalError::Secret => {}
        Err(cause) => return Err(cause),
    }
    let mut reduced = expr.clone();
    let parts: Vec<&mut Expr> = match &mut reduced {
        Expr::Value(_) | Expr::Parameter(_) | Expr::Variable(_) | Expr::Read(_, None) => Vec::new(),
        // `fact.file(path).content` says more than the record around a withheld field would.
        Expr::Field(record, _) if evaluator.evaluate(record).is_ok() => Vec::new(),
        Expr::Read(_, Some(inner))
        | Expr::Unary(_, inner)
        | Expr::Field(inner, _)
        | Expr::Conform(_, inner) => {
            vec![&mut **inner]
        }
        Expr::List(parts) | Expr::Text(parts) | Expr::Call(_, parts) => parts.iter_mut().collect(),
        Expr::Map(entries) => entries.iter_mut().flat_map(|(key, value)| [key, value]).collect(),
        Expr::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::OrElse, sides) => {
            let is_left_known = evaluator.evaluate(&sides[0]).is_ok();
            sides.iter_mut().take(if is_left_known { 2 } else { 1 }).collect()
        }
        Expr::Binary(_, parts) | Expr::Index(parts) => parts.iter_mut().collect(),
        Expr::If(parts) => match evaluator.holds(&parts[0]) {
            Ok(holds) => return reduce(&parts[if holds { 1 } else { 2 }], evaluator),
            Err(_) => vec![&mut parts[0]],
        },
        Expr::For(variable, parts) => match unroll(variable, parts, evaluator)? {
            Some(items) => return Ok(Expr::List(items)),
            None => vec![&mut parts[0]],
        },
    };
    for part in parts {
        *part = reduce(part, evaluator)?;
    }
    // With the secret in a branch that is not taken, the evaluator will now tell what is wrong with the whole.
    if expr.is_secret() && !reduced.is_secret() {
        return reduce(&reduced, evaluator);
    }
    Ok(reduced)
}

/// The items of a comprehension, unless it is withheld which there are.
fn unroll(
    variable: &str,
    [items, filter, body]: &[Expr; 3],
    evaluator: &mut Evaluator,
) -> Result<Option<Vec<Expr>>, EvalError> {
    let Ok(items) = evaluator.evaluate(items) else { return Ok(None) };
    let mut unrolled = Vec::new();
    for item in items.as_list().unwrap_or_default() {
        let variables = [(variable.to_owned(), item.clone())];
        let passes = evaluator.with_variables(&variables, |evaluator| reduce(filter, evaluator))?;
        match passes.as_value().and_then(|it| it.as_bool()) {
            Some(true) => unrolled.push(evaluator.with_variables(&variables, |it| reduce(body, it))?),
            Some(false) => {}
            None => return Ok(None),
        }
    }
    Ok(Some(unrolled))
}
