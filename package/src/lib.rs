//! The Machine Configuration package format, written and read.
