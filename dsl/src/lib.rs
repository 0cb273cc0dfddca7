//! The grammar, syntax tree and formatter of the dscc language.
//!
//! - No IO, and no knowledge of types, names or resources.
//! - Parsing never fails and never panics: it yields a tree and the errors found on the way.
//! - Spans index the text as given. A BOM and the kind of line end change spans and nothing else.
//! - No tree is deeper than [`MAX_DEPTH`], so it can be walked by recursion.

mod error;
pub mod tree;

pub use error::{ErrorKind, Fix, SyntaxError};
use tree::{Argument, Block, Part, Span};

/// The longest source, template or parameter file, in bytes.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

/// How deep blocks, types and expressions may nest, together. Each operator in a chain counts as a level.
pub const MAX_DEPTH: usize = 128;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parsed<T> {
    pub tree: T,
    /// Every `//` and `///` comment, in order, without its line end.
    pub comments: Vec<Span>,
    /// In source order.
    pub errors: Vec<SyntaxError>,
}

/// Parses a `.dsc` file.
pub fn parse(_source: &str) -> Parsed<Block> {
    Parsed::default()
}

/// Parses a template: text with `${…}`, in which `$${` stands for `${` and a backslash is only a backslash.
pub fn parse_template(_source: &str) -> Parsed<Vec<Part>> {
    Parsed::default()
}

/// Parses `name = value` lines.
pub fn parse_parameter_file(_source: &str) -> Parsed<Vec<Argument>> {
    Parsed::default()
}
