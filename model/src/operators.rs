//! What the operators do to values.

use crate::{EvalError, Value};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Not,
    Negate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    /// Adds numbers, joins strings and lists, and merges maps with the right side winning.
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    And,
    Or,
    /// An item of a list, a key of a map, or a part of a string.
    In,
    /// `??`
    OrElse,
}

impl UnaryOp {
    pub fn apply(self, operand: &Value) -> Result<Value, EvalError> {
        match (self, operand) {
            (Self::Not, Value::Bool(flag)) => Ok((!flag).into()),
            (Self::Negate, Value::Int(number)) => {
                number.checked_neg().map(Value::Int).ok_or(EvalError::Overflow)
            }
            (Self::Negate, Value::Float(number)) => Ok((-number).into()),
            _ => Err(EvalError::unexpected(operand)),
        }
    }
}

impl BinaryOp {
    /// Whether the left side alone is the result, so that the right side must not be evaluated.
    pub fn is_decided_by(self, left: &Value) -> bool {
        match self {
            Self::And => left.as_bool() == Some(false),
            Self::Or => left.as_bool() == Some(true),
            Self::OrElse => !left.is_null(),
            _ => false,
        }
    }

    pub fn apply(self, left: &Value, right: &Value) -> Result<Value, EvalError> {
        use Value::{Float, Int, List, Map, String};
        Ok(match (self, left, right) {
            _ if self.is_decided_by(left) => left.clone(),
            (Self::And | Self::Or | Self::OrElse, ..) => right.clone(),
            (Self::Equal, ..) => (left == right).into(),
            (Self::NotEqual, ..) => (left != right).into(),
            (Self::Less, ..) => (left < right).into(),
            (Self::LessOrEqual, ..) => (left <= right).into(),
            (Self::Greater, ..) => (left > right).into(),
            (Self::GreaterOrEqual, ..) => (left >= right).into(),
            (Self::In, _, List(items)) => items.contains(left).into(),
            (Self::In, String(key), Map(entries)) => entries.contains_key(&**key).into(),
            (Self::In, String(part), String(whole)) => whole.contains(&**part).into(),
            (Self::Add, String(a), String(b)) => {
                EvalError::check_string(a.len() + b.len())?;
                [&**a, &**b].concat().into()
            }
            (Self::Add, List(a), List(b)) => {
                EvalError::check_items(a.len() + b.len())?;
                Value::list(a.iter().chain(b.iter()).cloned())
            }
            (Self::Add, Map(a), Map(b)) => {
                Value::map(a.iter().chain(b.iter()).map(|(key, item)| (key, item.clone())))
            }
            (_, Int(a), Int(b)) => Int(self.on_ints(*a, *b)?),
            (_, Float(a), Float(b)) => Float(self.on_floats(*a, *b)?),
            _ => return Err(EvalError::unexpected(right)),
        })
    }

    fn on_ints(self, a: i64, b: i64) -> Result<i64, EvalError> {
        match self {
            Self::Divide | Self::Remainder if b == 0 => return Err(EvalError::DivisionByZero),
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div(b),
            Self::Remainder => a.checked_rem(b),
            _ => return Err(EvalError::unexpected(&b.into())),
        }
        .ok_or(EvalError::Overflow)
    }

    fn on_floats(self, a: f64, b: f64) -> Result<f64, EvalError> {
        let result = match self {
            Self::Divide | Self::Remainder if b == 0.0 => return Err(EvalError::DivisionByZero),
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => a % b,
            _ => return Err(EvalError::unexpected(&b.into())),
        };
        if result.is_finite() { Ok(result) } else { Err(EvalError::Overflow) }
    }
}
