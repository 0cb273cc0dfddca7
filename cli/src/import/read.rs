//! Reads what is to be imported, and notes what of it a configuration cannot hold.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use dscc_compiler::{Compilation, Loader};
use dscc_model::{Configuration, text};
use dscc_package::modules::{self, Definition};
use dscc_package::{Caveat, MetaconfigFile, Package, Subject};

use crate::disk::Disk;
use crate::{engine, output, project};

/// How many files a caveat names.
const NAMED_FILES: usize = 10;

pub struct Original {
    pub configuration: Configuration,
    pub platform_is_guess: bool,
    pub caveats: Vec<Caveat>,
    /// Each resource's `ResourceID`, in their order. `None` unless it is another tool's MOF.
    pub resource_ids: Option<Vec<String>>,
}

impl Original {
    fn note(&mut self, message: impl Into<String>) {
        self.caveats.push(Subject::Configuration.caveat(message));
    }

    fn take_metaconfig(&mut self, metaconfig: MetaconfigFile) {
        metaconfig.apply_to(&mut self.configuration);
        if let Some(version) = metaconfig.version {
            self.configuration.version = version;
        }
        for (key, value) in metaconfig.others {
            let value = value.to_string();
            self.note(format!(
                "The metaconfig's `{key}`, which was {}, is left out.",
                text::shorten(&value, 60)
            ));
        }
    }

    fn note_left_out(&mut self, paths: &[impl AsRef<str>]) {
        if paths.is_empty() {
            return;
        }
        let mut names =
            text::join(paths.iter().take(NAMED_FILES).map(|it| format!("`{}`", it.as_ref())), ", ");
        if paths.len() > NAMED_FILES {
            names += &format!(" and {} more", paths.len() - NAMED_FILES);
        }
        self.note(format!(
            "These are left out, because no resource's module holds or requires them: {names}. If a resource needs \
             one, move it into that module, or name its module in `RequiredModules` and put that in `modules`."
        ));
    }
}

/// `shelf` is a folder in which to look for modules.
pub fn read(input: &Path, shelf: Option<&Path>) -> Result<Original> {
    let bytes = Disk.read_argument(input)?;
    if project::is_package(input) {
        read_package(&Package::open(bytes)?, shelf)
    } else {
        read_loose_document(input, &bytes, shelf)
    }
}

fn read_package(package: &Package, shelf: Option<&Path>) -> Result<Original> {
    let configuration = package.configuration();
    let mut original = if package.is_foreign() {
        let bundled = configuration.modules.iter().map(|module| modules::read_folder(module.files.clone()));
        let bundled = bundled.collect::<Result<_, _>>()?;
        let mut original = read_document(package.name(), &package.document()?, bundled, shelf)?;
        // A signature can settle the platform.
        if !package.platform_is_guess() {
            (original.configuration.platform, original.platform_is_guess) = (package.platform(), false);
        }
        original
    } else {
        let configuration = configuration.clone();
        Original { configuration, platform_is_guess: false, caveats: Vec::new(), resource_ids: None }
    };
    original.take_metaconfig(package.metaconfig()?);

    let mut left_out = package.files_outside(&original.configuration.modules);
    left_out.retain(|path| !path.starts_with("Modules/DsccResources/"));
    original.note_left_out(&left_out);
    if package.has_signature() {
        original.note(
            "The original was signed. Sign the new package too, or machines that check will refuse it.",
        );
    }
    if let Some(carried) = package.engine()
        && !engine::built_in(package.platform())
            .is_some_and(|own| carried.is_ok_and(|program| own.is(&program)))
    {
        original.note(
            "The original carried another engine. A build uses this dscc's, unless the project pins one.",
        );
    }
    Ok(original)
}

/// A MOF, with what lies beside it where a package was unpacked or PowerShell compiled it.
fn read_loose_document(input: &Path, bytes: &[u8], shelf: Option<&Path>) -> Result<Original> {
    let stem = input.file_stem().unwrap_or_default().to_string_lossy();
    let beside = input.with_file_name("Modules");
    let shelf = shelf.or(beside.is_dir().then_some(&beside));
    let mut original = read_document(&document_name(&stem, bytes), bytes, Vec::new(), shelf)?;

    let metaconfig = input.with_file_name(MetaconfigFile::name(&stem));
    if metaconfig.exists() {
        original
            .take_metaconfig(MetaconfigFile::read(&metaconfig.to_string_lossy(), &Disk.read(&metaconfig)?)?);
        let names = fs::read_dir(&beside).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let modules = &original.configuration.modules;
        let unused =
            names.filter(|name| !modules.iter().any(|module| name.eq_ignore_ascii_case(&module.name)));
        let mut unused: Vec<_> = unused.map(|name| format!("Modules/{}", name.display())).collect();
        unused.sort();
        original.note_left_out(&unused);
    }
    let settings = format!("{stem}.meta.mof");
    if input.with_file_name(&settings).exists() {
        original.note(format!(
            "The settings in `{settings}` are left out. An assignment's `mode` takes their place."
        ));
    }
    Ok(original)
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
    shelf: Option<&Path>,
) -> Result<Original> {
    let mut foreign = dscc_package::read_foreign(name, bytes, &modules)?;
    ensure!(
        foreign.configuration.resources.iter().all(|resource| resource.kind.name() != "DsccVerify"),
        "dscc wrote this MOF, and part of the configuration is in the files around it; import the whole zip"
    );
    if let Some(shelf) = shelf {
        ensure!(shelf.is_dir(), "{} is not a folder", shelf.display());
        let mut search = Compilation::default();
        let names = foreign.missing.iter().map(|(name, _)| name.clone()).collect();
        modules.extend(search.find_modules(shelf, names, &Disk));
        // One that cannot be read counts as missing.
        search.diagnostics.iter().for_each(|found| output::warning(output::printable(&found.message)));
        foreign = dscc_package::read_foreign(name, bytes, &modules)?;
    }
    let mut caveats = foreign.caveats;
    for (name, wanted) in &foreign.other_versions {
        let message = format!(
            "It was compiled with {name} {wanted}; the project uses the other version that is at hand."
        );
        caveats.push(Subject::Module(name.to_lowercase()).caveat(message));
    }
    Ok(Original {
        configuration: foreign.configuration,
        platform_is_guess: foreign.platform_is_guess,
        caveats,
        resource_ids: Some(foreign.resource_ids),
    })
}
