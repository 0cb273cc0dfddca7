//! How a [`Writer`](crate::Writer) changes files on Windows.

mod entries;
pub(crate) mod ownership;
mod replace;

pub use self::replace::{Candidate, Replacement};
