//! The package format, checked against itself, against other programs and against other people's files.

#![cfg(feature = "archive")]

mod mof;
mod round_trip;
mod samples;
