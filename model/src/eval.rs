//! The one evaluator: the compiler folds with it, and the engine finishes with it.

use crate::{ACTUAL, Expr, Mismatch, Source, Value, limits};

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
}

impl EvalError {
    pub fn unexpected(found: &Value) -> Self {
        Self::Unexpected { found: found.sort_name() }
    }

    pub fn check_string(bytes: usize) -> Result<(), Self> {
        Self::check(bytes, limits::STRING_BYTES, "bytes in a string")
    }

    pub fn check_items(items: usize) -> Result<(), Self> {
        Self::check(items, limits::ITEMS, "items in a list")
    }

    fn check(size: usize, limit: usize, unit: &'static str) -> Result<(), Self> {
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
}

impl<'a> Evaluator<'a> {
    pub fn new(late: &'a dyn Late) -> Self {
        Self::with_variables(late, Vec::new())
    }

    /// Later variables hide earlier ones of the same name.
    pub fn with_variables(late: &'a dyn Late, variables: Vec<(String, Value)>) -> Self {
        Self { late, variables, steps: 0 }
    }

    /// Whether an `accept` condition passes the machine's value.
    pub fn accepts(&mut self, condition: &Expr, actual: Value) -> Result<bool, EvalError> {
        self.variables.push((ACTUAL.into(), actual));
        let verdict = self.holds(condition);
        self.variables.pop();
        verdict
    }

    pub fn holds(&mut self, condition: &Expr) -> Result<bool, EvalError> {
        let value = self.evaluate(condition)?;
        value.as_bool().ok_or_else(|| EvalError::unexpected(&value))
    }

    pub fn evaluate(&mut self, expr: &Expr) -> Result<Value, EvalError> {
        self.steps += 1;
        EvalError::check(self.steps, limits::STEPS, "steps in an expression")?;
        let unavailable = |name: String| move |why| EvalError::Unavailable { name, why };
        match expr {
            Expr::Value(value) => Ok(value.clone()),
            Expr::Parameter(name) => {
                self.late.parameter(name).map_err(unavailable(format!("the policy parameter `{name}`")))
            }
            Expr::Read(source, argument) => {
                let argument = argument.as_ref().map(|argument| self.evaluate(argument)).transpose()?;
                let argument = argument.as_ref().and_then(Value::as_str);
                self.late.read(*source, argument).map_err(unavailable(source.name().into()))
            }
            Expr::Variable(name) => {
                let bound = self.variables.iter().rfind(|(bound, _)| bound == name);
                let unbound = || unavailable(format!("`{name}`"))("it is set on the machine".into());
                bound.map(|(_, value)| value.clone()).ok_or_else(unbound)
            }
            Expr::List(items) => self.evaluate_all(items).map(Value::from),
            Expr::Map(entries) => self.map(entries),
            Expr::Text(parts) => self.text(parts),
            Expr::Unary(op, operand) => op.apply(&self.evaluate(operand)?),
            Expr::Binary(op, sides) => match self.evaluate(&sides[0])? {
                left if op.is_decided_by(&left) => Ok(left),
                left => op.apply(&left, &self.evaluate(&sides[1])?),
            },
            Expr::If(parts) => {
                let branch = if self.holds(&parts[0])? { 1 } else { 2 };
                self.evaluate(&parts[branch])
            }
            Expr::Index(parts) => index(&self.evaluate(&parts[0])?, &self.evaluate(&parts[1])?),
            Expr::Field(record, name) => match self.evaluate(record)? {
                Value::Map(fields) => Ok(fields.get(name).cloned().into()),
                other => Err(EvalError::unexpected(&other)),
            },
            Expr::For(variable, parts) => self.comprehension(variable, parts),
            Expr::Call(function, arguments) => function.apply(&self.evaluate_all(arguments)?),
            Expr::Conform(ty, inner) => Ok(ty.conform(&self.evaluate(inner)?)?),
        }
    }

    fn evaluate_all(&mut self, exprs: &[Expr]) -> Result<Vec<Value>, EvalError> {
        exprs.iter().map(|expr| self.evaluate(expr)).collect()
    }

    fn map(&mut self, entries: &[(Expr, Expr)]) -> Result<Value, EvalError> {
        let mut map = std::collections::BTreeMap::new();
        for (key, value) in entries {
            let key = self.evaluate(key)?;
            let key = key.as_str().ok_or_else(|| EvalError::unexpected(&key))?;
            if map.insert(key.to_owned(), self.evaluate(value)?).is_some() {
                return Err(EvalError::RepeatedKey { key: key.into() });
            }
        }
        Ok(Value::Map(map.into()))
    }

    fn text(&mut self, parts: &[Expr]) -> Result<Value, EvalError> {
        let mut text = String::new();
        for part in parts {
            match self.evaluate(part)? {
                Value::String(part) => text.push_str(&part),
                scalar @ (Value::Int(_) | Value::Bool(_)) => text.push_str(&scalar.to_text()),
                other => return Err(EvalError::unexpected(&other)),
            }
            EvalError::check_string(text.len())?;
        }
        Ok(text.into())
    }

    fn comprehension(
        &mut self,
        variable: &str,
        [items, filter, body]: &[Expr; 3],
    ) -> Result<Value, EvalError> {
        let items = self.evaluate(items)?;
        let mut results = Vec::new();
        for item in items.as_list().ok_or_else(|| EvalError::unexpected(&items))? {
            self.variables.push((variable.into(), item.clone()));
            let result = self.holds(filter).and_then(|kept| kept.then(|| self.evaluate(body)).transpose());
            self.variables.pop();
            results.extend(result?);
        }
        Ok(results.into())
    }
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
