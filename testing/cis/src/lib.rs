//! The ways to break a hardened server, and whether dscc notices them. The ordinary tests use them in a throwaway root.

pub mod breakage;
pub mod noticing;
pub mod report;
