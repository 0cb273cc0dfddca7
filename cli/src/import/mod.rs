//! `dscc import`: from a MOF, a package or a Group Policy object to a project.

mod comments;
mod differences;
pub mod expressions;
mod group_policy;
mod names;
mod read;
mod source;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use comments::Placed;
use dscc_emitters::Owner;
use dscc_model::{Configuration, Kind, Platform, dsc, text};
use dscc_package::Subject;
use source::Written;

use crate::disk::Disk;
use crate::output::{self, Format};
use crate::project::ProjectArgs;
use crate::{Exit, checks, engine, project};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A compiled configuration (.mof), a package (.zip) from dscc or from Microsoft's tools, or the folder of a
    /// Group Policy backup or one of its files (.pol, .inf, .csv)
    #[arg(value_name = "MOF|ZIP|GPO")]
    input: PathBuf,

    /// The folder for the new project. By default it is named after the configuration. No file is overwritten
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,

    /// A folder of DSC modules, as folders or .nupkg files. By default it is `Modules` beside the MOF
    #[arg(long, value_name = "DIR")]
    modules: Option<PathBuf>,

    /// The system that the configuration is for. A MOF does not record this, so by default dscc guesses
    #[arg(long, value_parser = ["linux", "windows"])]
    platform: Option<String>,

    /// How to print what was written
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(arguments: Arguments) -> Result<Exit> {
    let (configuration, Written { name, main, files, missing, caveats, .. }) =
        convert(&arguments).with_context(|| format!("cannot import {}", arguments.input.display()))?;
    let folder = arguments.output.clone().unwrap_or_else(|| name.clone().into());
    save(&folder, &main, &files)?;

    let entry = folder.join(project::ENTRY);
    warn_of_caveats(&entry, &caveats);
    let is_sound = if missing.is_empty() {
        check(&entry, &configuration)?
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
                "caveats": caveats,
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

/// Builds what was written, and says whether that worked. The want of an engine is no fault of the project.
fn check(entry: &Path, configuration: &Configuration) -> Result<bool> {
    let lacks_engine =
        dscc_package::needs_engine(configuration) && engine::built_in(configuration.platform).is_none();
    let compilation = if lacks_engine {
        checks::compile(entry, &Disk, &Default::default()).0
    } else {
        ProjectArgs { path: entry.into(), ..ProjectArgs::default() }.try_build(Owner::Dscc)?.0
    };
    output::diagnostics(&compilation);
    Ok(!compilation.has_errors())
}

fn convert(arguments: &Arguments) -> Result<(Configuration, Written)> {
    let mut original = if group_policy::is_input(&arguments.input) {
        ensure!(arguments.modules.is_none(), "a Group Policy object uses no modules, so leave out --modules");
        ensure!(arguments.platform.as_deref() != Some("linux"), "a Group Policy object is for Windows");
        group_policy::read(&arguments.input)?
    } else {
        read::read(&arguments.input, arguments.modules.as_deref())?
    };
    if let Some(platform) = &arguments.platform {
        original.configuration.platform =
            if platform == "linux" { Platform::Linux } else { Platform::Windows };
    } else if original.platform_is_guess {
        let platform = source::platform_name(original.configuration.platform);
        let message = format!("Nothing says which platform it is for; check `platform = \"{platform}\"`.");
        original.caveats.push(Subject::Setting("platform").caveat(message));
    }
    let mut written = source::write(&original)?;
    let differences = differences::find(&original, &written);
    if !differences.is_empty() {
        original.caveats.extend(differences);
        written = source::write(&original)?;
    }
    Ok((original.configuration, written))
}

/// A caveat that holds for many lines is shown once.
fn warn_of_caveats(entry: &Path, caveats: &[Placed]) {
    let mut counts = HashMap::new();
    caveats.iter().for_each(|caveat| *counts.entry(&caveat.message).or_insert(0) += 1);
    for Placed { line, message } in caveats {
        let Some(count) = counts.remove(message) else { continue };
        let others =
            if count > 1 { format!(" and {}", text::count(count - 1, "later line")) } else { String::new() };
        output::warning(output::printable(&format!("{}:{line}{others}: {message}", entry.display())));
    }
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
    // No copy of DSC for Linux would help; each of its resources gets advice below.
    let is_retired = |name: &str| {
        configuration.resources.iter().any(|resource| {
            matches!(&resource.kind, Kind::Imported(it) if it.module_name == name && it.is_from_dsc_for_linux())
        })
    };
    for (name, version) in missing.iter().filter(|(name, _)| !is_retired(name)) {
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
            let is_said =
                dsc::module_refusal(&imported.module_name).is_some() && !imported.is_from_dsc_for_linux();
            let refusal = if is_said { None } else { imported.refusal(configuration.platform) };
            for problem in refusal.into_iter().chain(imported.problems(&resource.properties)) {
                warn(format!("{}: {}", resource.id, advice(problem)));
            }
        }
    }
}
