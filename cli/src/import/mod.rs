//! `dscc import`: from a MOF or a package back to a project.

mod expressions;
mod names;
mod source;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use dscc_compiler::{Compilation, Loader, Options};
use dscc_model::{Configuration, Kind, Platform, dsc, text};
use dscc_package::Package;
use dscc_package::modules::Definition;
use source::Written;

use crate::disk::Disk;
use crate::output::{self, Format};
use crate::{Exit, project};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Turn a compiled MOF or a package into a project
    Import(Arguments),
}

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A compiled configuration (.mof), or a package (.zip) from dscc or from Microsoft's tools
    #[arg(value_name = "MOF|ZIP")]
    input: PathBuf,

    /// The folder to write; by default one named after the configuration. No file is overwritten
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// A folder of DSC modules, as folders or .nupkg files; by default `Modules` beside a MOF
    #[arg(long, value_name = "DIR")]
    modules: Option<PathBuf>,

    /// The machines that it is for, which a MOF does not record
    #[arg(long, value_parser = ["linux", "windows"])]
    platform: Option<String>,

    /// How to print what was written
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

struct Read {
    configuration: Configuration,
    platform_is_guess: bool,
}

pub fn run(Command::Import(arguments): Command) -> Result<Exit> {
    let cannot = || format!("cannot import {}", arguments.input.display());
    let Read { mut configuration, platform_is_guess } = read(&arguments).with_context(cannot)?;
    if let Some(platform) = &arguments.platform {
        configuration.platform = if platform == "linux" { Platform::Linux } else { Platform::Windows };
    }
    let Written { name, main, files, missing } = source::write(&configuration).with_context(cannot)?;
    let folder = arguments.output.clone().unwrap_or_else(|| name.clone().into());
    save(&folder, &main, &files)?;

    let entry = folder.join(project::ENTRY);
    if platform_is_guess && arguments.platform.is_none() {
        let platform = source::platform_name(configuration.platform);
        output::warning(format_args!(
            "nothing says which platform it is for; check `platform = \"{platform}\"`"
        ));
    }
    let is_sound = if missing.is_empty() {
        let compilation = dscc_compiler::compile(&entry, &Disk, &Options::default());
        output::diagnostics(&compilation);
        !compilation.has_errors()
    } else {
        warn_of_gaps(&configuration, &missing, &folder);
        true
    };

    let resources = configuration.resources.len();
    match arguments.format {
        Format::Text => {
            output::data(
                format!("Wrote {} with {}\n", entry.display(), text::count(resources, "resource")).as_bytes(),
            )?;
        }
        Format::Json => {
            let missing: Vec<_> = missing
                .iter()
                .map(|(name, version)| serde_json::json!({ "name": name, "version": version }))
                .collect();
            let builds = is_sound && missing.is_empty();
            output::json(&serde_json::json!({
                "source": entry, "configuration": name, "resources": resources, "missing_modules": missing, "builds": builds,
            }))?;
        }
    }
    ensure!(
        is_sound,
        "{} is written, but will not build until the errors above are put right",
        entry.display()
    );
    Ok(Exit::Done)
}

fn read(arguments: &Arguments) -> Result<Read> {
    let bytes = Disk.read(&arguments.input)?;
    if !project::is_package(&arguments.input) {
        let stem = arguments.input.file_stem().unwrap_or_default().to_string_lossy();
        let beside = arguments.input.with_file_name("Modules");
        return read_document(
            &document_name(&stem, &bytes),
            &bytes,
            Vec::new(),
            arguments.modules.as_ref().or(Some(&beside).filter(|it| it.is_dir())),
        );
    }
    let package = Package::open(bytes)?;
    let mut read = Read {
        configuration: package.configuration().clone(),
        platform_is_guess: package.platform_is_guess(),
    };
    if package.is_foreign() && arguments.modules.is_some() {
        let bundled = read
            .configuration
            .modules
            .iter()
            .map(|module| dscc_package::modules::read_folder(module.files.clone()));
        let bundled = bundled.collect::<Result<_, _>>()?;
        let completed =
            read_document(package.name(), &package.document()?, bundled, arguments.modules.as_ref())?
                .configuration;
        (read.configuration.resources, read.configuration.modules) = (completed.resources, completed.modules);
    }
    Ok(read)
}

/// PowerShell names a MOF after its node, which is nearly always `localhost`, and records the configuration inside.
fn document_name(stem: &str, bytes: &[u8]) -> String {
    let recorded = || {
        let text = text::decode(bytes).ok()?;
        let document = dscc_package::mof::read(&text).ok()?;
        document.instances.iter().find_map(|instance| instance.text("ConfigurationName")).map(str::to_owned)
    };
    stem.eq_ignore_ascii_case("localhost").then(recorded).flatten().unwrap_or_else(|| stem.into())
}

fn read_document(
    name: &str,
    bytes: &[u8],
    mut modules: Vec<Definition>,
    folder: Option<&PathBuf>,
) -> Result<Read> {
    let mut foreign = dscc_package::read_foreign(name, bytes, &modules)?;
    ensure!(
        foreign.configuration.resources.iter().all(|resource| resource.kind.name() != "DsccVerify"),
        "dscc wrote this MOF, and part of the configuration is in the files around it; import the whole zip"
    );
    if let Some(folder) = folder {
        ensure!(folder.is_dir(), "{} is not a folder", folder.display());
        let mut search = Compilation::default();
        modules.extend(search.find_modules(
            folder,
            foreign.missing.iter().map(|(name, _)| name.clone()).collect(),
            &Disk,
        ));
        // One that cannot be read counts as missing.
        search.diagnostics.iter().for_each(|found| output::warning(output::printable(&found.message)));
        foreign = dscc_package::read_foreign(name, bytes, &modules)?;
    }
    for (name, wanted) in &foreign.other_versions {
        let message = format!(
            "it was compiled with {name} {wanted}; the project uses the other version that is at hand"
        );
        output::warning(output::printable(&message));
    }
    Ok(Read { configuration: foreign.configuration, platform_is_guess: foreign.platform_is_guess })
}

/// The source goes last, so a project is never seen half-written.
fn save(folder: &Path, main: &str, files: &BTreeMap<String, std::sync::Arc<[u8]>>) -> Result<()> {
    let all = || {
        files.iter().map(|(path, bytes)| (path.as_str(), &**bytes)).chain([(project::ENTRY, main.as_bytes())])
    };
    for (path, bytes) in all() {
        let path = folder.join(path);
        if path.symlink_metadata().is_ok() && !fs::read(&path).is_ok_and(|found| found == bytes) {
            bail!("{} exists, so nothing was written; name another folder with -o", path.display());
        }
    }
    for (path, bytes) in all() {
        let path = folder.join(path);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        crate::build::replace_files(path.parent().unwrap_or(folder), &[(&name, bytes)])?;
    }
    Ok(())
}

/// Without its modules the project cannot be compiled, so this says what is known to be in its way.
fn warn_of_gaps(configuration: &Configuration, missing: &[(String, String)], folder: &Path) {
    let warn = |message: String| output::warning(output::printable(&message));
    let advice =
        |problem: dscc_model::Problem| text::join([problem.message].into_iter().chain(problem.help), "; ");
    for (name, version) in missing {
        warn(dsc::module_refusal(name).map(advice).unwrap_or_else(|| {
            let (module, place) = (format!("{name} {version}"), folder.join(source::module_path(name)));
            format!(
                "the module {} is missing; put its folder at {} before you build",
                module.trim_end(),
                place.display()
            )
        }));
    }
    for resource in &configuration.resources {
        if let Kind::Imported(imported) = &resource.kind {
            let refusal = imported
                .refusal(configuration.platform)
                .filter(|_| dsc::module_refusal(&imported.module_name).is_none());
            for problem in refusal.into_iter().chain(imported.problems(&resource.properties)) {
                warn(format!("{}: {}", resource.id, advice(problem)));
            }
        }
    }
}
