//! Which use of a configuration a run is.

use std::path::{Path, PathBuf};

use dscc_model::text;

/// Tells one use of a configuration on a machine from the other uses of that name. The default is the one that
/// somebody runs by hand.
#[derive(Debug, Clone, Default)]
pub struct Assignment {
    pub id: String,
    /// Where the agent has unpacked it. The agent removes that folder when the assignment ends.
    pub folder: Option<PathBuf>,
}

impl Assignment {
    /// The name becomes part of a file's.
    pub fn named(name: &str) -> Self {
        Self { id: name.into(), folder: None }
    }

    /// `module` is somewhere in the package's `Modules`, where each version may have a folder of its own.
    pub fn of_the_agent(module: &Path) -> Self {
        let module = module.canonicalize().unwrap_or_else(|_| module.into());
        let modules = module.ancestors().find(|folder| folder.ends_with("Modules"));
        let folder = modules.and_then(Path::parent).unwrap_or(&module);
        let id = text::sha256(folder.as_os_str().as_encoded_bytes())[..16].into();
        Self { id, folder: Some(folder.into()) }
    }
}
