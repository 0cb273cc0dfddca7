mod clashes;
mod errors;
mod evaluator;
mod fixture;
mod machines;
mod objects;
mod selection;
mod updates;
