//! Checked strings and versions.

mod scalars;
mod versions;
