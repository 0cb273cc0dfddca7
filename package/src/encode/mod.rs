//! From a configuration to a package.

mod checks;
mod content;
mod document;
mod imported;
mod names;

use dscc_model::{Configuration, Problem, Site, text};

pub(crate) use names::Names;

use crate::archive::{Archive, Packer};
use crate::layout::{CONTENT_FOLDER, DOCUMENT_COPY, INDEX_FILE};
use crate::powershell::{self, ENGINE_FILE, in_module};
use crate::{Engine, MetaconfigFile, Package, ZipError};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    #[error("`{configuration}` has resources that need the Linux engine, and there is none")]
    NoEngine { configuration: String },
    #[error("`{configuration}` cannot be packaged: {cause}")]
    Zip { configuration: String, cause: ZipError },
    #[error("{message}")]
    Refused { site: Box<Site>, message: String, help: Option<String> },
}

impl WriteError {
    pub fn site(&self) -> Site {
        match self {
            Self::NoEngine { configuration } | Self::Zip { configuration, .. } => {
                Site::Configuration { name: configuration.clone() }
            }
            Self::Refused { site, .. } => (**site).clone(),
        }
    }

    pub fn help(&self) -> Option<&str> {
        match self {
            Self::NoEngine { .. } => Some("pass `--engine FILE`, or run `dscc engine pin` on a Linux host"),
            Self::Zip { cause: ZipError::TooLarge { .. }, .. } => {
                Some("fetch large files with `url` and `sha256`, or split the configuration")
            }
            Self::Zip { .. } => None,
            Self::Refused { help, .. } => help.as_deref(),
        }
    }

    fn refused(site: Site, problem: Problem) -> Self {
        Self::Refused { site: site.into(), message: problem.message, help: problem.help }
    }

    fn at_resource(configuration: &Configuration, id: &str, problem: Problem) -> Self {
        let property = problem.property.clone();
        Self::refused(
            Site::Resource { configuration: configuration.name.clone(), id: id.into(), property },
            problem,
        )
    }
}

/// Whether [`write`] needs an engine for this configuration.
pub fn needs_engine(configuration: &Configuration) -> bool {
    configuration.resources.iter().any(|resource| resource.kind.runs_in_engine())
}

/// Writes the package. The engine goes in only if the configuration needs it.
pub fn write(configuration: &Configuration, engine: Option<&Engine>) -> Result<Package, WriteError> {
    let name = &configuration.name;
    checks::check(configuration)?;
    let engine = match engine.filter(|_| needs_engine(configuration)) {
        None if needs_engine(configuration) => {
            return Err(WriteError::NoEngine { configuration: name.clone() });
        }
        engine => engine,
    };
    let encoded = document::encode(configuration)?;
    let zip_error = |cause| WriteError::Zip { configuration: name.clone(), cause };

    let bundled = powershell::bundled_files(configuration);
    let content =
        encoded.content.iter().map(|(hash, bytes)| (in_module(&format!("{CONTENT_FOLDER}/{hash}")), bytes));
    let users_files: Vec<_> = bundled.chain(content).collect();
    // Before any time goes into deflating them.
    Archive::check(users_files.iter().map(|(path, bytes)| (path.as_str(), bytes.len() as u64)))
        .map_err(zip_error)?;

    let generated = powershell::module_files(configuration, &encoded.classes).into_iter().chain([
        (MetaconfigFile::name(name), MetaconfigFile::write(configuration)),
        (in_module(INDEX_FILE), encoded.index_json),
    ]);

    let mut packer = Packer::default();
    let document = packer.pack(encoded.document.as_bytes());
    let mut files = vec![(format!("{name}.mof"), document.borrowed())];
    if let Some(engine) = engine {
        files.push((in_module(ENGINE_FILE), engine.0.borrowed()));
        files.push((in_module(DOCUMENT_COPY), document.borrowed()));
    }
    files.extend(generated.map(|(path, text)| (path, packer.pack(text.into_bytes()))));
    files.extend(users_files.into_iter().map(|(path, bytes)| (path, packer.pack(bytes))));
    let archive = Archive::write(files).map_err(zip_error)?;
    Ok(Package::written(archive, configuration.clone(), &encoded.index, encoded.roles))
}

fn quoted(name: &str) -> String {
    format!("`{}`", text::shorten(name, 100))
}
