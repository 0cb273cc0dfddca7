//! Which packages may run: a pinned hash, a trusted signature, and no going back.

use anyhow::{Context, Result, ensure};
use dscc_host::Store;
use dscc_model::text;
use dscc_package::Package;

use super::{Args, floor};
use crate::signing::Keyring;

pub struct Trust<'a> {
    sha256: Option<&'a str>,
    pub keyring: Option<Keyring>,
    allows_older: bool,
    store: &'a Store,
}

impl<'a> Trust<'a> {
    pub fn new(args: &'a Args, store: &'a Store) -> Result<Self> {
        let read = |path: &std::path::PathBuf| {
            Keyring::read(path).with_context(|| format!("cannot use {} as the trusted key", path.display()))
        };
        // A pinned hash is itself the instruction to run that very version.
        let allows_older = args.allow_older || args.sha256.is_some();
        Ok(Self {
            sha256: args.sha256.as_deref(),
            keyring: args.key.as_ref().map(read).transpose()?,
            allows_older,
            store,
        })
    }

    /// `previous` is what the same source gave last time.
    pub fn admit(&self, bytes: Vec<u8>, previous: Option<&[u8]>) -> Result<Package> {
        if let Some(pinned) = self.sha256 {
            let actual = text::sha256(&bytes);
            ensure!(actual.eq_ignore_ascii_case(pinned), "its SHA-256 is {actual}, not the pinned {pinned}");
        }
        let package = Package::open(bytes)?;
        self.keyring.iter().try_for_each(|keyring| keyring.verify(&package))?;
        if self.allows_older {
            return Ok(package);
        }
        floor::check(self.store, &package)?;
        if let Some(Ok(previous)) = previous.filter(|bytes| *bytes != package.bytes()).map(Package::open) {
            let (name, last) = (package.name(), previous.name());
            ensure!(
                last == name,
                "it is {name}, but this source gave {last} before; --allow-older accepts it"
            );
        }
        Ok(package)
    }
}
