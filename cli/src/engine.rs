//! Which engine goes into packages, and `dscc engine`.
//!
//! Engines are kept gzipped: the deflate stream inside is copied into each zip as it is, so no build
//! compresses one again, and a later dscc with another compressor gives the same bytes.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use dscc_model::Platform;
use dscc_package::{Engine, Knowledge};

use crate::{Exit, build, output, project};

const PLATFORMS: [Platform; 2] = [Platform::Linux, Platform::Windows];

/// A built-in engine, and what it knows. That is taken out ahead of time, so that no build has to inflate it.
macro_rules! embedded {
    ($name:literal) => {
        (
            include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".gz")),
            include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".json")),
        )
    };
}

/// Both are empty where dscc was built without that engine.
fn embedded(platform: Platform) -> (&'static [u8], &'static [u8]) {
    match platform {
        Platform::Linux => embedded!("linux"),
        Platform::Windows => embedded!("windows"),
    }
}

fn pinned_name(platform: Platform) -> &'static str {
    match platform {
        Platform::Linux => "dscc.engine.gz",
        Platform::Windows => "dscc.windows-engine.gz",
    }
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Keep a copy of the engine in the project, so that upgrading dscc does not change its packages
    Pin {
        /// A .dsc file, or a folder that holds main.dsc
        #[arg(default_value = ".")]
        path: PathBuf,

        /// Which built-in engine to pin
        #[arg(long, value_parser = ["linux", "windows"], default_value = "linux", conflicts_with = "engine")]
        platform: String,

        /// The engine to pin, for either platform, instead of a built-in one
        #[arg(long, value_name = "FILE")]
        engine: Option<PathBuf>,
    },
}

pub fn run(Command::Pin { path, platform, engine }: Command) -> Result<Exit> {
    let folder = project::folder(&path)?;
    let (gzipped, platform) = match engine {
        Some(file) => read(&file).map(|(gzipped, engine)| (gzipped, engine.platform()))?,
        None if platform == "linux" => (embedded(Platform::Linux).0.to_vec(), Platform::Linux),
        None => (embedded(Platform::Windows).0.to_vec(), Platform::Windows),
    };
    ensure!(
        !gzipped.is_empty(),
        "this dscc was built without a {platform} engine; name one with --engine FILE"
    );
    build::replace_files(&folder, &[(pinned_name(platform), &gzipped)])?;
    output::note(format_args!(
        "Pinned the {platform} engine as {}; commit it with the project.",
        folder.join(pinned_name(platform)).display()
    ));
    Ok(Exit::Done)
}

/// For each platform that is `needed`: the engine that was asked for, else the project's pinned one, else the
/// built-in one, if there is any.
pub fn choose(needed: &[Platform], asked_for: &[PathBuf], project_folder: &Path) -> Result<Vec<Engine>> {
    let mut engines: Vec<Engine> = Vec::new();
    if needed.is_empty() {
        return Ok(engines);
    }
    for file in asked_for {
        let engine = read(file)?.1;
        let (file, platform) = (file.display(), engine.platform());
        ensure!(needed.contains(&platform), "{file} is a {platform} engine, which no configuration needs");
        ensure!(of(&engines, platform).is_none(), "{file} is a second {platform} engine");
        engines.push(engine);
    }
    for platform in PLATFORMS.into_iter().filter(|platform| needed.contains(platform)) {
        if of(&engines, platform).is_some() {
            continue;
        }
        let pinned = project_folder.join(pinned_name(platform));
        if pinned.symlink_metadata().is_err() {
            engines.extend(built_in(platform));
            continue;
        }
        let engine = read(&pinned)?.1;
        ensure!(engine.platform() == platform, "{} is not a {platform} engine; pin again", pinned.display());
        engines.push(engine);
    }
    Ok(engines)
}

pub fn of(engines: &[Engine], platform: Platform) -> Option<&Engine> {
    engines.iter().find(|engine| engine.platform() == platform)
}

pub fn is_pinned(project_folder: &Path) -> bool {
    PLATFORMS.iter().any(|platform| project_folder.join(pinned_name(*platform)).symlink_metadata().is_ok())
}

pub fn built_in(platform: Platform) -> Option<Engine> {
    let (gzipped, knowledge) = embedded(platform);
    let (stream, crc32, size) = stream_of(gzipped)?;
    Some(Engine::from_deflated(stream, crc32, size, Knowledge::from_json(knowledge)?))
}

/// Reads and checks an engine, plain or gzipped, and gives it gzipped too.
fn read(file: &Path) -> Result<(Vec<u8>, Engine)> {
    let read = || -> Result<_> {
        let mut bytes = fs::read(file)?;
        if stream_of(&bytes).is_none() {
            let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(6));
            encoder.write_all(&bytes)?;
            bytes = encoder.finish()?;
        }
        let (stream, crc32, size) = stream_of(&bytes).context("it is damaged")?;
        let engine = Engine::from_stream(stream.to_vec(), crc32, size)?;
        Ok((bytes, engine))
    };
    read().with_context(|| format!("cannot use {} as the engine", file.display()))
}

/// The deflate stream of a gzip file, with the checksum and size of what it holds.
fn stream_of(gzipped: &[u8]) -> Option<(&[u8], u32, u64)> {
    let decoder = flate2::bufread::GzDecoder::new(gzipped);
    decoder.header()?;
    let (rest, size) = decoder.into_inner().split_last_chunk()?;
    let (stream, crc32) = rest.split_last_chunk()?;
    Some((stream, u32::from_le_bytes(*crc32), u32::from_le_bytes(*size).into()))
}
