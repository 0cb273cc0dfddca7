//! Values, types and the evaluator.

mod evaluator;
mod types;
