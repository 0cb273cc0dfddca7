//! The parameters and result of a function.

use std::fmt;

use crate::{Type, text};

pub struct Signature {
    pub parameters: &'static [(&'static str, Pattern)],
    pub result: Pattern,
}

/// A type that may hold `T`, which stands for whatever type the arguments have in its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    T,
    Bool,
    Int,
    Float,
    String,
    Bytes,
    Regex,
    Optional(&'static Pattern),
    List(&'static Pattern),
    Map(&'static Pattern),
    Either(&'static [Pattern]),
    Record(&'static [(&'static str, Pattern)]),
}

impl Pattern {
    /// The type with `t` in place of `T`. `None` when it holds `T` and there is no `t`.
    pub fn to_type(self, t: Option<&Type>) -> Option<Type> {
        Some(match self {
            Self::T => t?.clone(),
            Self::Bool => Type::Bool,
            Self::Int => Type::INT,
            Self::Float => Type::Float,
            Self::String => Type::String,
            Self::Bytes => Type::Bytes,
            Self::Regex => Type::Regex,
            Self::Optional(inner) => Type::optional(inner.to_type(t)?),
            Self::List(item) => Type::list(item.to_type(t)?),
            Self::Map(item) => Type::map(item.to_type(t)?),
            Self::Either(choices) => {
                Type::Union(choices.iter().map(|it| it.to_type(t)).collect::<Option<_>>()?)
            }
            Self::Record(fields) => {
                let fields = fields.iter().map(|(name, field)| Some((*name, field.to_type(t)?)));
                Type::record(fields.collect::<Option<Vec<_>>>()?)
            }
        })
    }
}

/// Spelled as a type is in source.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // No pattern has a literal of its own, so one can stand in for `T`.
        let ty = self.to_type(Some(&Type::Literal("T".into()))).ok_or(fmt::Error)?;
        f.write_str(&ty.to_string().replace('"', ""))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = self.parameters.iter().map(|(name, pattern)| format!("{name}: {pattern}"));
        write!(f, "({}): {}", text::join(parameters, ", "), self.result)
    }
}
