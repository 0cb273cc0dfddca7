//! The static program that a Linux package carries.

use std::borrow::Cow;
use std::fmt;
use std::io::Write;

use dscc_model::{ENGINE_MARKER, FORMAT};
use flate2::Compression;
use flate2::write::DeflateEncoder;

use crate::archive::{Packed, crc32};

/// `cli/build.rs` uses the same, so that pinning the embedded engine changes no package.
const DEFLATE_LEVEL: u32 = 6;

/// An engine, deflated and ready to be copied into zips.
#[derive(Clone)]
pub struct Engine(pub(crate) Packed<'static>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Architecture {
    X86_64,
    Aarch64,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EngineError {
    #[error("it is not a 64-bit Linux executable (ELF)")]
    NotElf,
    #[error("it is built for ELF machine {machine}, not for x86_64 or aarch64")]
    Architecture { machine: u64 },
    #[error("it is linked dynamically, and an engine must be static to run on every distribution")]
    Dynamic,
    #[error("it is not a dscc engine: it has no format number")]
    NoFormat,
    #[error("it reads packages of format {found}, and this version of dscc writes format {FORMAT}")]
    Format { found: u32 },
    #[error("it is damaged or cut short")]
    Damaged,
}

impl Engine {
    /// Checks a program and deflates it.
    pub fn from_bytes(program: &[u8]) -> Result<Engine, EngineError> {
        Engine::check(program)?;
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(DEFLATE_LEVEL));
        let stream =
            encoder.write_all(program).and_then(|()| encoder.finish()).expect("a vector takes any write");
        Ok(Engine::from_deflated(stream, crc32(program), program.len() as u64))
    }

    /// Takes a raw deflate stream on trust, with the checksum and size of the program in it.
    pub fn from_deflated(stream: impl Into<Cow<'static, [u8]>>, crc32: u32, size: u64) -> Engine {
        Engine(Packed { data: stream.into(), deflated: true, crc32, size })
    }

    /// Inflates the program.
    pub fn to_bytes(&self) -> Result<Vec<u8>, EngineError> {
        self.0.unpack().ok_or(EngineError::Damaged)
    }

    /// Whether a program is a static engine of this format, and for which processor.
    pub fn check(program: &[u8]) -> Result<Architecture, EngineError> {
        let architecture = check_elf(program)?;
        match format_of(program) {
            Some(FORMAT) => Ok(architecture),
            Some(found) => Err(EngineError::Format { found }),
            None => Err(EngineError::NoFormat),
        }
    }
}

fn check_elf(program: &[u8]) -> Result<Architecture, EngineError> {
    const INTERPRETER_SEGMENT: u64 = 3;
    let field = |at: u64, width: usize| {
        let bytes = usize::try_from(at).ok().and_then(|at| program.get(at..)?.get(..width));
        Ok(bytes
            .ok_or(EngineError::Damaged)?
            .iter()
            .rev()
            .fold(0, |number, &byte| number << 8 | u64::from(byte)))
    };
    // 64 bits, little-endian, and executable at a fixed address or at any.
    if !program.starts_with(b"\x7fELF\x02\x01") || !matches!(field(16, 2)?, 2 | 3) {
        return Err(EngineError::NotElf);
    }
    let architecture = match field(18, 2)? {
        62 => Architecture::X86_64,
        183 => Architecture::Aarch64,
        machine => return Err(EngineError::Architecture { machine }),
    };
    let (segments, stride) = (field(32, 8)?, field(54, 2)?);
    for index in 0..field(56, 2)? {
        let segment = segments.saturating_add(index * stride);
        if field(segment, 4)? == INTERPRETER_SEGMENT {
            return Err(EngineError::Dynamic);
        }
        if field(segment + 8, 8)?.saturating_add(field(segment + 32, 8)?) > program.len() as u64 {
            return Err(EngineError::Damaged);
        }
    }
    Ok(architecture)
}

/// The bare marker may stand in the program too, so only one that a number follows counts.
fn format_of(program: &[u8]) -> Option<u32> {
    let marker = ENGINE_MARKER.as_bytes();
    (0..program.len()).filter(|&at| program[at] == marker[0]).find_map(|at| {
        let rest = program[at..].strip_prefix(marker)?;
        let length = rest.iter().take(10).position(|&byte| byte == b';')?;
        str::from_utf8(&rest[..length]).ok()?.parse().ok()
    })
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Engine({} bytes)", self.0.size)
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
        })
    }
}
