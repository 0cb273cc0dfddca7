//! From a command's arguments to a project's packages and Azure objects, in memory.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use dscc_compiler::{Compilation, Given, Options, Purpose};
use dscc_emitters::{Desired, Owner};
use dscc_model::Project;
use dscc_package::Package;

use crate::checks;
use crate::disk::Disk;
use crate::{output, signing};

pub const ENTRY: &str = "main.dsc";

#[derive(Debug, Clone, Default, clap::Args)]
pub struct ProjectArgs {
    /// A .dsc file, or a folder that holds main.dsc
    #[arg(default_value = ".")]
    pub path: PathBuf,

    #[command(flatten)]
    pub parameters: ParameterArgs,

    /// Put this engine in the packages, instead of the pinned or built-in one. You can give one for each platform
    #[arg(long, value_name = "FILE")]
    pub engine: Vec<PathBuf>,

    /// Sign Linux packages with this GnuPG key. Give its fingerprint or name, a file that holds it, or the exported key
    /// itself
    #[arg(long, value_name = "KEY", env = signing::KEY_VARIABLE, hide_env_values = true, allow_hyphen_values = true)]
    pub sign: Option<String>,
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct ParameterArgs {
    /// Set a parameter, overriding any --params file. Write a list or a map as JSON
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    pub texts: Vec<(String, String)>,

    /// Read parameters from a file of YAML (.yml or .yaml), JSON or `name = value` lines. A later file overrides an
    /// earlier one
    #[arg(long = "params", value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// Typed values from a calling program, which win over both.
    #[arg(skip)]
    pub values: serde_json::Map<String, serde_json::Value>,
}

fn name_and_value(argument: &str) -> Result<(String, String), &'static str> {
    let (name, value) = argument.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.into()))
}

impl ParameterArgs {
    pub fn given(&self) -> Vec<Given> {
        let files = self.files.iter().cloned().map(Given::File);
        let texts = self.texts.iter().cloned().map(|(name, text)| Given::Text { name, text });
        let values = self.values.clone().into_iter().map(|(name, value)| Given::Json { name, value });
        files.chain(texts).chain(values).collect()
    }
}

pub struct Built {
    pub project: Project,
    /// One for each configuration, in their order.
    pub packages: Vec<Package>,
    pub desired: Desired,
}

impl ProjectArgs {
    /// Builds, and shows the diagnostics.
    pub fn build(&self) -> Result<Built> {
        self.build_for(Owner::Dscc)
    }

    pub fn build_for(&self, owner: Owner) -> Result<Built> {
        let (compilation, built) = self.try_build(owner)?;
        output::diagnostics(&compilation);
        Ok(built.ok_or(output::Reported)?)
    }

    /// Builds, and leaves the diagnostics to the caller. There is a result unless one of them is an error.
    pub fn try_build(&self, owner: Owner) -> Result<(Compilation, Option<Built>)> {
        let options = Options { parameters: self.parameters.given(), purpose: Purpose::Build };
        let (mut compilation, project) = checks::compile(&entry(&self.path)?, &Disk, &options);
        let Some(project) = project else { return Ok((compilation, None)) };
        let engines = checks::engines_for(&project, &self.engine, &self.folder()?)?;
        let Some(mut packages) = checks::write_packages(&mut compilation, &project, &engines) else {
            return Ok((compilation, None));
        };
        if let Some(key) = &self.sign {
            signing::sign_all(key, &mut packages)?;
        }
        let desired = checks::emit(&mut compilation, &project, &packages, owner);
        Ok((compilation, desired.map(|desired| Built { project, packages, desired })))
    }

    /// The folder of the entry file; empty for the current one.
    pub fn folder(&self) -> Result<PathBuf> {
        folder(&self.path)
    }
}

pub fn folder(path: &Path) -> Result<PathBuf> {
    Ok(entry(path)?.parent().unwrap_or(Path::new("")).into())
}

/// The source file that `path` means.
pub fn entry(path: &Path) -> Result<PathBuf> {
    let entry = if path.is_dir() { path.strip_prefix(".").unwrap_or(path).join(ENTRY) } else { path.into() };
    match entry.try_exists() {
        Ok(false) if path == Path::new(".") => {
            bail!("there is no {ENTRY} here; name a project, or start one with `dscc init`")
        }
        Ok(false) => bail!("{} does not exist", entry.display()),
        _ if is_package(&entry) => {
            bail!("{} is a package, and this command needs a project's source", entry.display())
        }
        _ => Ok(entry),
    }
}

pub fn is_package(path: &Path) -> bool {
    !path.is_dir() && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip"))
}
