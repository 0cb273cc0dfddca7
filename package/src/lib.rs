//! The Machine Configuration package format, written and read in one place.
//!
//! - The same configuration and engine give the same bytes, and reading them gives that configuration back.
//! - The MOF is the truth. The index beside the classes holds only what belongs to no instance of ours.
//! - Nothing that is read is trusted: sizes, nesting and paths are bounded, and values are checked by type.
//! - No error shows a property's value.
//! - Without the `archive` feature, this is just what the engine needs: [`read_unpacked`].

pub mod mof;
pub mod results;

mod decode;
mod embedded;
mod extras;
mod index;
mod layout;
mod place;
mod read_error;
mod unpacked;

pub use decode::{Contents, Role, Row};
pub use layout::UNBOUND;
pub use place::Place;
pub use read_error::ReadError;
pub use unpacked::read_unpacked;

#[cfg(feature = "archive")]
pub mod modules;
#[cfg(feature = "archive")]
pub mod powershell;

#[cfg(feature = "archive")]
mod archive;
#[cfg(feature = "archive")]
mod encode;
#[cfg(feature = "archive")]
mod engine;
#[cfg(feature = "archive")]
mod foreign;
#[cfg(feature = "archive")]
mod metaconfig;
#[cfg(feature = "archive")]
mod package;

#[cfg(feature = "archive")]
pub use {
    archive::{Entry, MAX_ENTRIES, MAX_UNPACKED_SIZE, ZipError},
    encode::{WriteError, needs_engine, write},
    engine::{Architecture, Engine, EngineError},
    foreign::{Caveat, Foreign, Subject, read_foreign},
    metaconfig::MetaconfigFile,
    package::{Package, ParameterTarget},
};
