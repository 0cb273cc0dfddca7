//! Checking a package's signature with `gpgv`, against the given keys and no others.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use dscc_model::text;
use dscc_package::Package;

use super::{checksums, gnupg, list_name, signature_name};

/// Public keys, in OpenPGP's binary form.
pub struct Keyring(pub Vec<u8>);

impl Keyring {
    /// Reads what `gpg --export` wrote, with or without `--armor`.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        let Ok(armoured) = text::decode(&bytes) else { return Ok(Self(bytes)) };
        let mut keys = Vec::new();
        for block in armoured.split("-----BEGIN PGP PUBLIC KEY BLOCK-----").skip(1) {
            let lines = block.lines().map(str::trim).take_while(|line| !line.starts_with(['=', '-']));
            let body: String = lines.filter(|line| !line.contains(':')).collect();
            BASE64_STANDARD.decode_vec(body, &mut keys).context("its armour is damaged")?;
        }
        ensure!(!keys.is_empty(), "it holds no public key; make one with `gpg --export`");
        Ok(Self(keys))
    }

    pub fn verify(&self, package: &Package) -> Result<()> {
        let (Ok(list), Ok(signature)) =
            (package.read(&list_name(package)), package.read(&signature_name(package)))
        else {
            bail!("it is not signed; build it with --sign");
        };
        let scratch = tempfile::tempdir()?;
        let file = |name: &str, bytes: &[u8]| {
            fs::write(scratch.path().join(name), bytes).map(|()| scratch.path().join(name))
        };
        let mut gpgv = Command::new("gpgv");
        gpgv.args(["--status-fd", "1", "--homedir"])
            .arg(scratch.path())
            .arg("--keyring")
            .arg(file("keys.gpg", &self.0)?);
        let status = gnupg(gpgv.arg(file("list.asc", &signature)?).arg(file("list", &list)?));
        let status = status.context("its signature is not one by the trusted key")?;
        // gpgv also exits 0 for a key that has expired.
        let is_good =
            String::from_utf8_lossy(&status).lines().any(|line| line.starts_with("[GNUPG:] GOODSIG "));
        ensure!(is_good, "the key that signed it has expired or is revoked");

        let signed: BTreeSet<_> =
            text::decode(&list)?.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect();
        match signed.symmetric_difference(&checksums(package)?.into_iter().collect()).next() {
            Some(line) => bail!(
                "{} was changed, added or removed after signing",
                line.split_once("./").unwrap_or(("", line)).1
            ),
            None => Ok(()),
        }
    }
}
