//! Which engine goes into packages, and `dscc engine`.
//!
//! Engines are kept gzipped: the deflate stream inside is copied into each zip as it is, so no build
//! compresses one again, and a later dscc with another compressor gives the same bytes.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use dscc_package::{Engine, Knowledge};

use crate::{Exit, build, output, project};

const PINNED: &str = "dscc.engine.gz";
static EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/engine.gz"));
/// Taken out of it ahead of time, so that no build has to inflate it.
static EMBEDDED_KNOWLEDGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/engine.json"));

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Keep a copy of the engine in the project, so that package hashes survive a dscc upgrade
    Pin {
        /// A .dsc file, or a folder that holds main.dsc
        #[arg(default_value = ".")]
        path: PathBuf,

        /// The engine to pin, instead of the built-in one
        #[arg(long, value_name = "FILE")]
        engine: Option<PathBuf>,
    },
}

pub fn run(Command::Pin { path, engine }: Command) -> Result<Exit> {
    let folder = project::folder(&path)?;
    let gzipped = match engine {
        Some(file) => read(&file)?.0,
        None if EMBEDDED.is_empty() => {
            bail!("this dscc was built without a Linux engine; name one with --engine FILE")
        }
        None => EMBEDDED.to_vec(),
    };
    build::replace_files(&folder, &[(PINNED, &gzipped)])?;
    output::note(format_args!(
        "Pinned the engine as {}; commit it with the project.",
        folder.join(PINNED).display()
    ));
    Ok(Exit::Done)
}

/// The engine that was asked for, else the project's pinned one, else the built-in one.
pub fn choose(asked_for: Option<&Path>, project_folder: &Path) -> Result<Option<Engine>> {
    let pinned = project_folder.join(PINNED);
    let Some(file) = asked_for.or(is_pinned(project_folder).then_some(&pinned)) else {
        return Ok(built_in());
    };
    Ok(Some(read(file)?.1))
}

pub fn is_pinned(project_folder: &Path) -> bool {
    project_folder.join(PINNED).symlink_metadata().is_ok()
}

pub fn built_in() -> Option<Engine> {
    let (stream, crc32, size) = stream_of(EMBEDDED)?;
    Some(Engine::from_deflated(stream, crc32, size, Knowledge::from_json(EMBEDDED_KNOWLEDGE)?))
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
