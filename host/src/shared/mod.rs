//! What is the same on Linux and on Windows. It is built on the one system's folder that is compiled, and adds that
//! folder's types to its own modules.

pub mod backups;
pub mod http;
pub mod identity;
pub mod job;
pub mod journal;
pub mod machine;
pub mod program;
pub mod secret_files;
#[cfg_attr(windows, allow(dead_code, reason = "only Linux writes ahead, joins edits and sets modes"))]
pub mod undo;
pub mod writer;

pub use machine::Machine;
pub use program::{Output, Program};
pub use secret_files::SecretFiles;
pub use writer::Writer;
