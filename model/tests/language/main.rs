//! Values, types and the evaluator.

mod evaluator;
mod format;
mod types;
