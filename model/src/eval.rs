//! The one evaluator: the compiler folds with it, and the engine finishes with it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::blanks::{self, Blanks};
use crate::functions::patterns;
use crate::{ACTUAL, BinaryOp, Expr, Function, Mismatch, Size, Source, Type, Value, limits};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EvalError {
    #[error("division by zero")]
    DivisionByZero,
    #[error("the result is too large for a number")]
    Overflow,
    #[error("there is no item {index} in a list of {length}")]
    NoSuchItem { index: i64, length: usize },
    #[error("the map has no key {key:?}")]
    NoSuchKey { key: String },
    #[error("the key {key:?} is given twice")]
    RepeatedKey { key: String },
    #[error("{0}")]
    Mismatch(#[from] Mismatch),
    #[error("this would exceed the limit of {limit} {unit}")]
    TooLarge { limit: usize, unit: &'static str },
    #[error("{found} cannot be used here")]
    Unexpected { found: &'static str },
    /// A parameter, fact, secret or variable has no value. `why` never holds a secret.
    #[error("{name} is not known: {why}")]
    Unavailable { name: String, why: String },
    /// Stands in for any error that could show part of a secret.
    #[error("a value that depends on a secret cannot be computed, or is not of its type")]
    Secret,
}

impl EvalError {
    pub fn unexpected(found: &Value) -> Self {
        Self::Unexpected { found: found.sort_name() }
    }

    /// The error as it may be shown when the expression read a secret.
    pub fn without_values(self) -> Self {
        match self {
            Self::NoSuchItem { .. }
            | Self::NoSuchKey { .. }
            | Self::RepeatedKey { .. }
            | Self::Mismatch(_) => Self::Secret,
            harmless => harmless,
        }
    }

    pub fn check_string(bytes: usize) -> Result<(), Self> {
        Self::check(bytes, limits::STRING_BYTES, "bytes in a string")
    }

    pub fn check_items(items: usize) -> Result<(), Self> {
        Self::check(items, limits::ITEMS, "items in a list")
    }

    pub fn check(size: usize, limit: usize, unit: &'static str) -> Result<(), Self> {
        if size > limit { Err(Self::TooLarge { limit, unit }) } else { Ok(()) }
    }
}

/// Supplies what is not known at build time. An error says why there is no value.
pub trait Late {
    fn parameter(&self, name: &str) -> Result<Value, String>;
    fn read(&self, source: Source, argument: Option<&str>) -> Result<Value, String>;
}

/// For expressions that must need nothing late.
pub struct NothingLate;

impl Late for NothingLate {
    fn parameter(&self, _: &str) -> Result<Value, String> {
        Err("it is set by an assignment".into())
    }

    fn read(&self, _: Source, _: Option<&str>) -> Result<Value, String> {
        Err("it is read on the machine".into())
    }
}

pub struct Evaluator<'a> {
    late: &'a dyn Late,
    variables: Vec<(String, Value)>,
    steps: usize,
    has_read_secret: bool,
    /// The latest first.
    searched: Vec<Searched>,
    /// Where its strings have blank parts.
    pub blanks: Blanks,
}

/// A long list that `in` has searched.
struct Searched {
    list: Arc<[Value]>,
    /// Made for the second search.
    sorted: Option<Vec<Value>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(late: &'a dyn Late) -> Self {
        Self {
            late,
            variables: Vec::new(),
            steps: 0,
            has_read_secret: false,
            searched: Vec::new(),
            blanks: Blanks::default(),
        }
    }

    /// Later variables hide earlier ones of the same name.
    pub fn with_variables<T>(
        &mut self,
        variables: &[(String, Value)],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.variables.len();
        self.variables.extend_from_slice(variables);
        let result = work(self);
        self.variables.truncate(outer);
        result
    }

    /// Whether an `accept` condition passes the machine's value.
    pub fn accepts(&mut self, condition: &Expr, actual: Value) -> Result<bool, EvalError> {
        self.with_variables(&[(ACTUAL.into(), actual)], |evaluator| evaluator.holds(condition))
    }

    pub fn holds(&mut self, condition: &Expr) -> Result<bool, EvalError> {
        truth(&self.evaluate(condition)?)
    }

    /// No error holds any part of a secret.
    pub fn evaluate(&mut self, expr: &Expr) -> Result<Value, EvalError> {
        self.value_of(expr).map_err(|error| {
            if self.has_read_secret && expr.is_secret() { error.without_values() } else { error }
        })
    }

    /// Counts work against [`limits::STEPS`], which bounds both time and memory.
    pub fn spend(&mut self, steps: usize) -> Result<(), EvalError> {
        self.steps = self.steps.saturating_add(steps);
        EvalError::check(self.steps, limits::STEPS, "steps of evaluation")
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps > limits::STEPS
    }

    /// [`Type::conform`], with its work counted. It also refuses a path or pattern that a blank has widened.
    pub fn conform(&mut self, ty: &Type, value: &Value) -> Result<Value, EvalError> {
        self.blanks.check(ty, value)?;
        match value {
            Value::List(_) | Value::Map(_) => self.made(ty.conform(value)?),
            _ => {
                self.read(value)?;
                self.spend(if *ty == Type::Regex { PATTERN_STEPS } else { 0 })?;
                let conformed = ty.conform(value)?;
                self.blanks.note_copy(&conformed, value);
                Ok(conformed)
            }
        }
    }

    /// Holds a new value to the limits, and counts the work of making it.
    pub fn made(&mut self, value: Value) -> Result<Value, EvalError> {
        self.spend(Size::of(&value)?.steps_to_make()).map(|()| value)
    }

    /// Counts the work of looking at all of a value, which fails if a part of it could not be read.
    pub fn read(&mut self, value: &Value) -> Result<(), EvalError> {
        let size = Size::of(value)?;
        if size.has_unreadable {
            require_readable(value)?;
        }
        self.spend(size.steps_to_read())
    }

    fn value_of(&mut self, expr: &Expr) -> Result<Value, EvalError> {
        match self.compute(expr)? {
            Value::Unreadable(why) => Err(unreadable(&why)),
            value => Ok(value),
        }
    }

    fn compute(&mut self, expr: &Expr) -> Result<Value, EvalError> {
        self.spend(1)?;
        let unavailable = |name: String, why| EvalError::Unavailable { name, why };
        match expr {
            Expr::Value(value) => Ok(value.clone()),
            Expr::Parameter(name) => self
                .late
                .parameter(name)
                .map_err(|why| unavailable(format!("the policy parameter `{name}`"), why)),
            Expr::Read(source, argument) => {
                let argument = argument.as_ref().map(|argument| self.value_of(argument)).transpose()?;
                if let Some(argument) = &argument {
                    self.blanks.check_read(*source, argument)?;
                }
                let argument = argument.as_ref().and_then(Value::as_str);
                self.has_read_secret |= source.is_secret();
                self.late.read(*source, argument).map_err(|why| unavailable(source.name().into(), why))
            }
            Expr::Variable(name) => {
                let bound = self.variables.iter().rfind(|(bound, _)| bound == name);
                let unbound = || unavailable(format!("`{name}`"), "it is set on the machine".into());
                bound.map(|(_, value)| value.clone()).ok_or_else(unbound)
            }
            Expr::List(items) => {
                let items = self.values_of(items)?;
                self.made(items.into())
            }
            Expr::Map(entries) => self.map(entries),
            Expr::Text(parts) => self.text(parts),
            Expr::Unary(op, operand) => op.apply(&self.value_of(operand)?),
            Expr::Binary(op, sides) => self.binary(*op, sides),
            Expr::If(parts) => {
                let branch = if truth(&self.value_of(&parts[0])?)? { 1 } else { 2 };
                self.value_of(&parts[branch])
            }
            Expr::Index(parts) => index(&self.value_of(&parts[0])?, &self.value_of(&parts[1])?),
            Expr::Field(record, name) => match self.value_of(record)? {
                Value::Map(fields) => Ok(fields.get(name).cloned().into()),
                other => Err(EvalError::unexpected(&other)),
            },
            Expr::For(variable, parts) => self.comprehension(variable, parts),
            Expr::Call(function, arguments) => self.call(*function, arguments),
            Expr::Conform(ty, inner) => {
                let value = self.value_of(inner)?;
                self.conform(ty, &value)
            }
        }
    }

    fn values_of(&mut self, exprs: &[Expr]) -> Result<Vec<Value>, EvalError> {
        exprs.iter().map(|expr| self.value_of(expr)).collect()
    }

    fn binary(&mut self, op: BinaryOp, [left, right]: &[Expr; 2]) -> Result<Value, EvalError> {
        let left = self.value_of(left)?;
        if op.is_decided_by(&left) {
            return Ok(left);
        }
        let right = self.value_of(right)?;
        match (op, &right) {
            (BinaryOp::Add, _) => {
                let sum = op.apply(&left, &right)?;
                self.blanks.note_joined(&sum, [&left, &right]);
                return self.made(sum);
            }
            (BinaryOp::In, Value::List(items)) if items.len() > SHORT_LIST => {
                return self.is_in_long_list(&left, items).map(Value::from);
            }
            (BinaryOp::OrElse, _) | (BinaryOp::In, Value::Map(_)) | (_, Value::Null) => {}
            _ => self.read(&left).and(self.read(&right))?,
        }
        op.apply(&left, &right)
    }

    /// A loop often searches one list in each round.
    fn is_in_long_list(&mut self, wanted: &Value, items: &Arc<[Value]>) -> Result<bool, EvalError> {
        const MOST_REMEMBERED: usize = 8;
        self.read(wanted)?;
        let Some(known) = self.searched.iter().position(|it| Arc::ptr_eq(&it.list, items)) else {
            self.read(&Value::List(items.clone()))?;
            self.searched.truncate(MOST_REMEMBERED - 1);
            self.searched.insert(0, Searched { list: items.clone(), sorted: None });
            return Ok(items.contains(wanted));
        };
        self.searched[..=known].rotate_right(1);
        if self.searched[0].sorted.is_none() {
            self.spend(2 * items.len())?;
        }
        let sorted = self.searched[0].sorted.get_or_insert_with(|| {
            let mut sorted = items.to_vec();
            sorted.sort();
            sorted
        });
        Ok(sorted.binary_search(wanted).is_ok())
    }

    fn replace_matches(&mut self, original: &Value, pattern: &str, new: &str) -> Result<Value, EvalError> {
        let (text, mut kept) = (original.as_str().unwrap_or_default(), Vec::new());
        let is_removal = blanks::is_blank(new);
        let (replaced, work) = patterns::Substitution::new(pattern, new)?.apply_counting(text, |piece| {
            // Blanks are noted only in short texts.
            if is_removal && kept.len() <= limits::PATTERN_BYTES {
                kept.push(piece);
            }
        })?;
        self.spend(PATTERN_STEPS + work / PATTERN_WORK_PER_STEP)?;
        let result = Value::from(replaced);
        self.blanks.note_copy(&result, original);
        if is_removal {
            self.blanks.note_removed(&result, kept.into_iter(), new);
        }
        self.made(result)
    }

    fn call(&mut self, function: Function, arguments: &[Expr]) -> Result<Value, EvalError> {
        let arguments = self.values_of(arguments)?;
        match (function, &arguments[..]) {
            (Function::Get | Function::Len, [Value::Map(_) | Value::List(_), ..]) => {
                return function.apply(&arguments);
            }
            // These only move values, so what could not be read may be among them.
            (Function::Entries | Function::Flatten | Function::Keys | Function::Values, _) => {}
            (Function::FromEntries, _) => {}
            (Function::Matches | Function::Capture, [Value::String(text), Value::String(pattern)]) => {
                self.spend(PATTERN_STEPS + patterns::work_of_one(text, pattern) / PATTERN_WORK_PER_STEP)?;
            }
            // The work of these two is known only once it is done.
            (Function::FindAll, [Value::String(text), Value::String(pattern)]) => {
                let (matches, work) = patterns::find_all(text, pattern)?;
                self.spend(PATTERN_STEPS + work / PATTERN_WORK_PER_STEP)?;
                return self.made(matches);
            }
            (
                Function::ReplaceMatches,
                [original @ Value::String(_), Value::String(pattern), Value::String(new)],
            ) => {
                return self.replace_matches(original, pattern, new);
            }
            // The result would no longer show that a name is missing.
            (Function::Basename | Function::Dirname, [path]) => {
                self.read(path)?;
                self.blanks.check(&Type::Path, path)?;
            }
            _ => arguments.iter().try_for_each(|argument| self.read(argument))?,
        }
        let result = function.apply(&arguments)?;
        match (function, &arguments[..]) {
            (Function::Join, [Value::List(items), separator]) => {
                self.blanks.note_listed(&result, items, separator)
            }
            (Function::Replace, [original, Value::String(old), Value::String(new)]) => {
                self.blanks.note_replaced(&result, original, old, new);
            }
            (Function::Split | Function::Lines | Function::Words, [original, ..]) => {
                self.blanks.note_pieces(&result, original);
            }
            (Function::Lower | Function::Upper | Function::Trim | Function::Dirname, [original, ..]) => {
                self.blanks.note_copy(&result, original);
            }
            _ => {}
        }
        self.made(result)
    }

    fn map(&mut self, entries: &[(Expr, Expr)]) -> Result<Value, EvalError> {
        let mut map = BTreeMap::new();
        for (key, value) in entries {
            let key = self.value_of(key)?;
            let key = key.as_str().ok_or_else(|| EvalError::unexpected(&key))?;
            if map.insert(key.to_owned(), self.value_of(value)?).is_some() {
                return Err(EvalError::RepeatedKey { key: key.into() });
            }
        }
        self.made(Value::Map(map.into()))
    }

    fn text(&mut self, parts: &[Expr]) -> Result<Value, EvalError> {
        let (mut text, mut values) = (String::new(), Vec::with_capacity(parts.len()));
        for part in parts {
            let value = self.value_of(part)?;
            match &value {
                Value::String(part) => text.push_str(part),
                scalar @ (Value::Int(_) | Value::Bool(_)) => text.push_str(&scalar.to_text()),
                other => return Err(EvalError::unexpected(other)),
            }
            EvalError::check_string(text.len())?;
            values.push(value);
        }
        let text = text.into();
        self.blanks.note_joined(&text, &values);
        self.made(text)
    }

    fn comprehension(
        &mut self,
        variable: &str,
        [items, filter, body]: &[Expr; 3],
    ) -> Result<Value, EvalError> {
        let items = self.value_of(items)?;
        let items = items.as_list().ok_or_else(|| EvalError::unexpected(&items))?;
        let bound = self.variables.len();
        self.variables.push((variable.into(), Value::Null));
        let mut results = Vec::new();
        let outcome = items.iter().try_for_each(|item| {
            self.variables[bound].1 = item.clone();
            if truth(&self.value_of(filter)?)? {
                results.push(self.value_of(body)?);
            }
            Ok(())
        });
        self.variables.pop();
        outcome.and_then(|()| self.made(results.into()))
    }
}

/// Searching this many items takes no longer than finding the list among those that were searched before.
const SHORT_LIST: usize = 16;

/// What compiling a pattern counts for.
const PATTERN_STEPS: usize = 100;

/// How much searching by pattern counts for one step.
const PATTERN_WORK_PER_STEP: usize = 256;

fn require_readable(value: &Value) -> Result<(), EvalError> {
    match value {
        Value::Unreadable(why) => Err(unreadable(why)),
        Value::List(items) => items.iter().try_for_each(require_readable),
        Value::Map(entries) => entries.values().try_for_each(require_readable),
        _ => Ok(()),
    }
}

fn unreadable(why: &str) -> EvalError {
    EvalError::Unavailable { name: "a part of a fact".into(), why: why.into() }
}

fn truth(value: &Value) -> Result<bool, EvalError> {
    value.as_bool().ok_or_else(|| EvalError::unexpected(value))
}

fn index(collection: &Value, at: &Value) -> Result<Value, EvalError> {
    match (collection, at) {
        (Value::List(items), Value::Int(index)) => {
            let item = usize::try_from(*index).ok().and_then(|index| items.get(index));
            item.cloned().ok_or(EvalError::NoSuchItem { index: *index, length: items.len() })
        }
        (Value::Map(entries), Value::String(key)) => {
            entries.get(&**key).cloned().ok_or_else(|| EvalError::NoSuchKey { key: key.to_string() })
        }
        _ => Err(EvalError::unexpected(collection)),
    }
}
