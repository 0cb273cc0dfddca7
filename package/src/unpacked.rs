//! Reads a package that the agent has unpacked.

use std::fs;
use std::path::Path;

use crate::decode::decode;
use crate::index::Index;
use crate::layout::{DOCUMENT_COPY, INDEX_FILE};
use crate::{Contents, ReadError};

/// Reads the package that the generated module in this folder belongs to. Imported modules are not loaded.
pub fn read_unpacked(module: &Path) -> Result<Contents, ReadError> {
    let read = |path: &Path| fs::read(path).map_err(|error| ReadError::unreadable(path.display(), error));
    let index = Index::read(&read(&module.join(INDEX_FILE))?)?;
    let at_root = module.join(format!("../../{}.mof", index.name));
    let document = if at_root.is_file() { at_root } else { module.join(DOCUMENT_COPY) };
    decode(index, &document.to_string_lossy(), &read(&document)?, &|file| read(&module.join(file)))
}
