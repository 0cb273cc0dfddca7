//! Finishing a resource's late `if`s, `for`s and values: on a machine, or as far as an assignment decides them.

use std::borrow::Cow;
use std::fmt;

use crate::{
    EvalError, Evaluator, Expr, Kind, LateScope, Presence, Properties, Property, Resource, Value, Waiver,
    dsc, limits,
};

/// The values of the loop variables around an item, outermost first.
pub type Variables = Vec<(String, Value)>;

/// A resource, or one round of its late `for`, with every value that could be worked out.
#[derive(Debug)]
pub struct Item<'a> {
    /// What names it in reasons, inside a late `for`.
    pub name: Option<String>,
    /// A property that could not be worked out is still an expression, and so is a condition.
    pub properties: Cow<'a, Properties>,
    pub variables: Variables,
    /// What could not be worked out, the scopes first.
    pub gaps: Vec<Gap<'a>>,
}

#[derive(Debug, Clone)]
pub struct Gap<'a> {
    pub part: Part<'a>,
    pub cause: EvalError,
}

/// A part of a resource that can be late.
#[derive(Debug, Clone, Copy)]
pub enum Part<'a> {
    Scope(&'a LateScope),
    Name,
    Property(&'a str),
    /// The condition of a waiver.
    Waiver(&'a Expr),
}

/// Completes "cannot work out …".
impl fmt::Display for Part<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scope(LateScope::If(_)) => f.write_str("its `if`"),
            Self::Scope(LateScope::For { .. }) => f.write_str("its `for`"),
            Self::Waiver(_) => f.write_str("whether it is waived"),
            Self::Name => f.write_str("its name"),
            Self::Property(name) => write!(f, "`{name}`"),
        }
    }
}

impl<'a> Item<'a> {
    /// The scopes that are still open, so that the item may or may not apply.
    pub fn undecided(&self) -> impl Iterator<Item = &'a LateScope> {
        self.gaps.iter().filter_map(|gap| if let Part::Scope(scope) = gap.part { Some(scope) } else { None })
    }
}

impl Resource {
    /// One entry for each item that the resource applies to, or may. A gap in one item hides no other.
    pub fn finish(&self, evaluator: &mut Evaluator) -> Vec<Item<'_>> {
        let whole = |variables, gaps| Item {
            name: None,
            properties: Cow::Borrowed(&self.properties),
            variables,
            gaps,
        };
        let mut rounds = vec![(Variables::new(), Vec::new())];
        for scope in &self.scopes {
            let mut inner = Vec::new();
            for (variables, mut gaps) in rounds {
                match evaluator.with_variables(&variables, |evaluator| enter(scope, &variables, evaluator)) {
                    Ok(entered) => {
                        inner.extend(entered.into_iter().map(|variables| (variables, gaps.clone())))
                    }
                    Err(cause) => {
                        gaps.push(Gap { part: Part::Scope(scope), cause });
                        inner.push((variables, gaps));
                    }
                }
                if let Err(cause) = check_rounds(inner.len()) {
                    return vec![whole(Variables::new(), vec![Gap { part: Part::Scope(scope), cause }])];
                }
            }
            rounds = inner;
        }
        let mut items = Vec::with_capacity(rounds.len());
        for (variables, gaps) in rounds {
            let mut item = whole(Variables::new(), gaps);
            evaluator.with_variables(&variables, |evaluator| self.finish_item(&mut item, evaluator));
            item.variables = variables;
            // Every other item would fail in the same way, and those so far are not the whole.
            if evaluator.is_exhausted() && !item.gaps.is_empty() {
                return vec![whole(Variables::new(), item.gaps)];
            }
            items.push(item);
        }
        items
    }

    /// The late waiver that covers an item at this moment. One that holds outweighs one that cannot be worked out.
    pub fn late_waiver_of(
        &self,
        variables: &Variables,
        evaluator: &mut Evaluator,
        now: u64,
    ) -> Result<Option<&Waiver>, Gap<'_>> {
        let mut gap = None;
        for late in self.late_waivers.iter().filter(|late| !late.waiver.has_ended(now)) {
            match evaluator.with_variables(variables, |evaluator| evaluator.holds(&late.when)) {
                Ok(true) => return Ok(Some(&late.waiver)),
                Ok(false) => {}
                Err(cause) => gap = gap.or(Some(Gap { part: Part::Waiver(&late.when), cause })),
            }
        }
        gap.map_or(Ok(None), Err)
    }

    /// The text of its maintenance window, if it has one.
    pub fn finish_window(&self, evaluator: &mut Evaluator) -> Result<Option<String>, EvalError> {
        let Some(window) = &self.window else { return Ok(None) };
        let text = evaluator.evaluate(window)?;
        evaluator.read(&text)?;
        Ok((!text.is_null()).then(|| text.to_text()))
    }

    fn finish_item<'a>(&'a self, item: &mut Item<'a>, evaluator: &mut Evaluator) {
        if let Some(name) = &self.item_name {
            match evaluator.evaluate(name) {
                Ok(name) => item.name = Some(name.to_text()),
                Err(cause) => item.gaps.push(Gap { part: Part::Name, cause }),
            }
        }
        for (name, expr) in self.properties.iter().filter(|(_, expr)| expr.as_value().is_none()) {
            let Some(declared) = self.kind.property(name).filter(|declared| !declared.is_condition) else {
                continue;
            };
            match self.finish_value(declared, expr, evaluator) {
                Ok(value) => item.properties.to_mut().insert(name, value),
                Err(cause) => {
                    let cause = if expr.is_secret() { cause.without_values() } else { cause };
                    item.gaps.push(Gap { part: Part::Property(name), cause });
                }
            }
        }
        if let Some((name, mismatch)) = evaluator.blanks.problem(&self.kind, &item.properties) {
            let is_secret = self.properties.expr(name).is_some_and(Expr::is_secret);
            let cause = if is_secret { EvalError::Secret } else { mismatch.into() };
            item.gaps.push(Gap { part: Part::Property(name), cause });
        }
    }

    fn finish_value(
        &self,
        declared: &Property,
        expr: &Expr,
        evaluator: &mut Evaluator,
    ) -> Result<Value, EvalError> {
        let value = evaluator.evaluate(expr)?;
        evaluator.read(&value)?;
        match (&value, &declared.presence, &self.kind) {
            (Value::Null, Presence::Optional, _) => Ok(value),
            (Value::Null, Presence::Default(default), _) => Ok(default.clone()),
            (.., Kind::Imported(_)) => evaluator.conform(&declared.ty, &dsc::respell(&declared.ty, &value)),
            _ => evaluator.conform(&declared.ty, &value),
        }
    }
}

fn check_rounds(rounds: usize) -> Result<(), EvalError> {
    EvalError::check(rounds, limits::LOOP_ITEMS, "items in a `for` that the machine works out")
}

/// The variables of each round inside `scope`: one or none for an `if`.
fn enter(
    scope: &LateScope,
    outer: &Variables,
    evaluator: &mut Evaluator,
) -> Result<Vec<Variables>, EvalError> {
    /// About what a round holds in memory, in steps.
    const ROUND_STEPS: usize = 16;
    match scope {
        LateScope::If(condition) if evaluator.holds(condition)? => Ok(vec![outer.clone()]),
        LateScope::If(_) => Ok(Vec::new()),
        LateScope::For { variable, items } => {
            let items = evaluator.evaluate(items)?;
            let items = items.as_list().ok_or_else(|| EvalError::unexpected(&items))?;
            evaluator.spend(items.len() * ROUND_STEPS)?;
            check_rounds(items.len())?;
            Ok(items.iter().map(|item| [&outer[..], &[(variable.clone(), item.clone())]].concat()).collect())
        }
    }
}
