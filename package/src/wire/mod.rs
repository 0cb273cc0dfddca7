//! The JSON that packages and engines store.
//!
//! These types mirror the model's, and only they are serialised, so no change to the model can alter a stored
//! format unnoticed. Formats 1 and 2 share them. A variant or field may be added, but never renamed, reordered
//! or removed, and a new field must be left out when it is not used.

/// Declares a wire enum whose variants hold nothing, with its conversions.
macro_rules! words {
    ($name:ident: $model:ty { $($variant:ident $word:literal,)* }) => {
        #[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
        pub(crate) enum $name {
            $(#[serde(rename = $word)] $variant,)*
        }

        impl From<$model> for $name {
            fn from(model: $model) -> Self {
                match model { $(<$model>::$variant => Self::$variant,)* }
            }
        }

        impl From<$name> for $model {
            fn from(wire: $name) -> Self {
                match wire { $($name::$variant => Self::$variant,)* }
            }
        }

        #[allow(dead_code, reason = "an engine lists the words of only some of these")]
        impl $name {
            pub const WORDS: &[&str] = &[$($word),*];

            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }
    };
}

mod declarations;
mod expressions;
mod values;

pub(crate) use declarations::*;
pub(crate) use expressions::*;
pub(crate) use values::*;

/// Converts each item, in either direction.
pub(crate) fn each<A, B: From<A>, C: FromIterator<B>>(items: impl IntoIterator<Item = A>) -> C {
    items.into_iter().map(B::from).collect()
}
