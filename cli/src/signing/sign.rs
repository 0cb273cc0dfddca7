//! Signing through `gpg`, so that keys can stay in an agent or on a token.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use dscc_package::Package;
use tempfile::TempDir;

use super::key::Key;
use super::{checksums, gnupg, list_name, signature_name};
use crate::scratch::private_folder;

pub struct Signer {
    /// Holds what is signed, and the keyring of a key that came as a file or as text.
    scratch: TempDir,
    #[cfg(target_os = "linux")]
    _sweeper: dscc_host::Sweeper,
    has_own_keyring: bool,
    key_id: String,
    key_made: String,
}

impl Signer {
    pub fn new(key: &Key) -> Result<Self> {
        let scratch = private_folder().context("cannot make a temporary folder")?;
        let mut signer = Self {
            #[cfg(target_os = "linux")]
            _sweeper: dscc_host::Sweeper::watch(scratch.path()),
            scratch,
            has_own_keyring: !matches!(key, Key::Named(_)),
            key_id: String::new(),
            key_made: String::new(),
        };
        let mut list = signer.gpg();
        list.args(["--with-colons", "--list-secret-keys"]);
        match key {
            Key::Named(name) => drop(list.args(["--", name])),
            Key::File(path) => signer.import(&fs::read(path)?)?,
            Key::Exported(bytes) => signer.import(bytes)?,
        }
        (signer.key_id, signer.key_made) = signing_key(&String::from_utf8_lossy(&gnupg(&mut list)?))?;
        Ok(signer)
    }

    pub fn sign(&self, package: &Package) -> Result<Package> {
        let list: String = checksums(package)?.iter().map(|line| format!("{line}\n")).collect();
        ensure!(
            !list.contains("sha256sums"),
            "the agent does not check a file with `sha256sums` in its path; rename it"
        );
        let file = self.scratch.path().join("list");
        fs::write(&file, &list)?;
        // Dated at the key's birth, the same content gets the same signature, and so the same package hash.
        let (time, key) = (format!("{}!", self.key_made), format!("{}!", self.key_id));
        let mut gpg = self.gpg();
        gpg.args(["--faked-system-time", &time, "--local-user", &key, "--digest-algo", "SHA512"]);
        gpg.args([
            "--no-emit-version",
            "--no-comments",
            "--no-textmode",
            "--armor",
            "--output",
            "-",
            "--detach-sign",
        ]);
        let signature = String::from_utf8(gnupg(gpg.arg(&file))?)?.replace("\r\n", "\n");
        let files =
            [(&*list_name(package), list.as_bytes()), (&*signature_name(package), signature.as_bytes())];
        Ok(package.with_root_files(&files)?)
    }

    fn import(&self, exported: &[u8]) -> Result<()> {
        ensure!(!exported.trim_ascii().is_empty(), "it is empty");
        let file = self.scratch.path().join("key");
        // A key that was saved on Windows may have a byte-order mark, or be UTF-16.
        match dscc_model::text::decode(exported) {
            Ok(armoured) => fs::write(&file, armoured.as_bytes())?,
            Err(_) => fs::write(&file, exported)?,
        }
        match gnupg(self.gpg().arg("--import").arg(file)) {
            Ok(_) => Ok(()),
            Err(error) if error.is::<std::io::Error>() => Err(error),
            // gpg quotes the lines that it cannot read.
            Err(_) => {
                bail!("gpg cannot read it; give what `gpg --export-secret-keys` writes, with its line ends")
            }
        }
    }

    fn gpg(&self) -> Command {
        let mut gpg = Command::new("gpg");
        gpg.args(["--batch", "--quiet"]).env_remove(super::KEY_VARIABLE);
        if self.has_own_keyring {
            gpg.arg("--homedir").arg(self.scratch.path());
        }
        gpg
    }
}

impl Drop for Signer {
    fn drop(&mut self) {
        if self.has_own_keyring {
            let _ = gnupg(
                Command::new("gpgconf")
                    .arg("--homedir")
                    .arg(self.scratch.path())
                    .args(["--kill", "gpg-agent"]),
            );
        }
    }
}

/// The id and creation time of the newest part of the one listed key that can sign today.
fn signing_key(listing: &str) -> Result<(String, String)> {
    const VALIDITY: usize = 1;
    const ID: usize = 4;
    const MADE: usize = 5;
    const USES: usize = 11;
    const STORAGE: usize = 14;
    let records = listing.lines().map(|line| line.split(':').collect::<Vec<_>>());
    let parts: Vec<_> =
        records.filter(|fields| ["sec", "ssb"].contains(&fields[0]) && fields.len() > STORAGE).collect();
    match parts.iter().filter(|fields| fields[0] == "sec").count() {
        0 => bail!("it holds no secret key"),
        1 => {}
        several => bail!("it means {several} keys; give one key's fingerprint"),
    }
    let can_sign = |fields: &&Vec<&str>| {
        fields[USES].contains('s')
            && !["e", "r", "i", "d"].contains(&fields[VALIDITY])
            && fields[STORAGE] != "#"
    };
    let newest = parts.iter().filter(can_sign).max_by_key(|fields| fields[MADE].parse::<u64>().ok());
    let newest = newest.context("the key has expired, is revoked, or has no part here that can sign")?;
    Ok((newest[ID].into(), newest[MADE].into()))
}
