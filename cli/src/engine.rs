//! Which engine goes into packages, and `dscc engine`.
//!
//! Engines are kept gzipped: the deflate stream inside is copied into each zip as it is, so no build
//! compresses one again, and a later dscc with another compressor gives the same bytes.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use dscc_package::Engine;

use crate::{Exit, build, output, project};

const PINNED: &str = "dscc.engine.gz";
static EMBEDDED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/engine.gz"));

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
        Some(file) => read_gzipped(&file)?,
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
    let Some(file) = asked_for.or(pinned.symlink_metadata().ok().map(|_| &*pinned)) else {
        return Ok(built_in());
    };
    Ok(unwrap_gzip(&read_gzipped(file)?))
}

pub fn built_in() -> Option<Engine> {
    stream_of(EMBEDDED).map(|(stream, crc32, size)| Engine::from_deflated(stream, crc32, size))
}

/// Reads and checks an engine, plain or gzipped.
fn read_gzipped(file: &Path) -> Result<Vec<u8>> {
    let read = || -> Result<Vec<u8>> {
        let bytes = fs::read(file)?;
        if let Some(engine) = unwrap_gzip(&bytes) {
            Engine::check(&engine.to_bytes()?)?;
            return Ok(bytes);
        }
        Engine::check(&bytes)?;
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(6));
        encoder.write_all(&bytes)?;
        Ok(encoder.finish()?)
    };
    read().with_context(|| format!("cannot use {} as the engine", file.display()))
}

fn unwrap_gzip(gzipped: &[u8]) -> Option<Engine> {
    stream_of(gzipped).map(|(stream, crc32, size)| Engine::from_deflated(stream.to_vec(), crc32, size))
}

/// The deflate stream of a gzip file, with the checksum and size of what it holds.
fn stream_of(gzipped: &[u8]) -> Option<(&[u8], u32, u64)> {
    let decoder = flate2::bufread::GzDecoder::new(gzipped);
    decoder.header()?;
    let (rest, size) = decoder.into_inner().split_last_chunk()?;
    let (stream, crc32) = rest.split_last_chunk()?;
    Some((stream, u32::from_le_bytes(*crc32), u32::from_le_bytes(*size).into()))
}
