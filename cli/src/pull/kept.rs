//! The last good package of each source.

use std::fs;

use anyhow::Result;
use dscc_host::Store;
use dscc_model::text;
use dscc_package::Package;

use super::fetch::Source;

const FOLDER: &str = "pull";

pub struct Kept<'a> {
    store: &'a Store,
    name: String,
    /// Where release 0.1 kept it, which told sources apart by less of their query.
    older_name: String,
}

impl<'a> Kept<'a> {
    pub fn of(source: &Source, store: &'a Store) -> Self {
        let name = text::sha256(source.lasting_name().as_bytes());
        let older_name = &text::sha256(source.older_name().as_bytes())[..16];
        Self { store, name: format!("{FOLDER}/{name}.zip"), older_name: format!("{FOLDER}/{older_name}.zip") }
    }

    pub fn read(&self) -> Option<Vec<u8>> {
        [&self.name, &self.older_name].into_iter().find_map(|name| fs::read(self.store.path(name)).ok())
    }

    pub fn replace(&self, package: &Package) -> Result<()> {
        if fs::read(self.store.path(&self.name)).ok().as_deref() != Some(package.bytes()) {
            self.store.write(&self.name, package.bytes())?;
        }
        let _ = fs::remove_file(self.store.path(&self.older_name));
        Ok(())
    }

    /// Those of every source.
    pub fn all(store: &Store) -> impl Iterator<Item = Package> {
        let paths =
            fs::read_dir(store.path(FOLDER)).into_iter().flatten().flatten().map(|entry| entry.path());
        let zips = paths.filter(|path| path.extension().is_some_and(|extension| extension == "zip"));
        zips.filter_map(|path| Package::open(fs::read(path).ok()?).ok())
    }
}
