//! Signatures on Linux packages, in the layout that Azure's agent verifies: a list of every file's SHA-256,
//! and a detached OpenPGP signature of that list.

mod key;
mod sign;
#[cfg(target_os = "linux")]
mod verify;

use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use dscc_model::{Platform, text};
use dscc_package::Package;

#[cfg(target_os = "linux")]
pub use verify::Keyring;

pub const KEY_VARIABLE: &str = "DSCC_SIGN_KEY";

pub fn sign_all(key: &str, packages: &mut [Package]) -> Result<()> {
    let key = key::Key::parse(key)?;
    sign_with(&key, packages).with_context(|| format!("cannot sign with {key}"))
}

fn sign_with(key: &key::Key, packages: &mut [Package]) -> Result<()> {
    let is_linux = |package: &Package| package.platform() == Platform::Linux;
    if !packages.iter().any(is_linux) {
        bail!("this project builds no Linux package, and Windows packages are signed on Windows");
    }
    let signer = sign::Signer::new(key)?;
    for package in packages {
        if is_linux(package) {
            *package = signer.sign(package)?;
        } else {
            crate::output::warning(format_args!("{} is for Windows, so it is not signed", package.name()));
        }
    }
    Ok(())
}

fn list_name(package: &Package) -> String {
    format!("{}.sha256sums", package.name())
}

fn signature_name(package: &Package) -> String {
    format!("{}.asc", package.name())
}

/// The list's lines, as `sha256sum` prints them, for all but the list and its signature.
fn checksums(package: &Package) -> Result<Vec<String>> {
    let own = [list_name(package), signature_name(package)];
    let paths =
        package.entries().iter().map(|entry| entry.path()).filter(|path| !own.iter().any(|it| it == path));
    paths.map(|path| Ok(format!("{}  ./{path}", text::sha256(&package.read(path)?)))).collect()
}

/// Runs one of GnuPG's programs, and gives what it printed.
fn gnupg(command: &mut Command) -> Result<Vec<u8>> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot run `{name}`; is GnuPG installed?"))?;
    if !output.status.success() {
        bail!("{}", text::join(String::from_utf8_lossy(&output.stderr).lines().map(str::trim), "; "));
    }
    Ok(output.stdout)
}
