//! The compiler, from source text to a project or its diagnostics.

mod registry;
mod support;
