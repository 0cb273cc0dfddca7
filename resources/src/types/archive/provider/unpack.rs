//! Unpacks an archive into a new folder that nobody else can reach, and refuses what could lead out of it.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::time::{Duration, UNIX_EPOCH};

use dscc_host::machine::names;
use dscc_host::machine::place::Place;
use rustix::fs::{self, Mode, OFlags};
use sha2::{Digest, Sha256};

use super::member::{Budget, Kind, LONGEST_NAME, MOST_MEMBERS, Member, read_some, too_many, unreadable};
use super::places::{self, DEEPEST, parent, reach};
use super::record::{Item, Shape, Tree};
use super::{Desired, tar, zip};
use crate::prelude::provider::*;

/// How each kind of stream starts, and the program that unpacks it.
const COMPRESSIONS: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "gzip"),
    (b"\xfd7zXZ\0", "xz"),
    (b"BZh", "bzip2"),
    (b"\x28\xb5\x2f\xfd", "zstd"),
    // pzstd starts with a frame that is to be skipped.
    (b"\x50\x2a\x4d\x18", "zstd"),
];
/// Nothing becomes setuid or setgid, or writable by everybody.
const ALLOWED_MODE: u32 = 0o775;
const FOLDER_MODE: u32 = 0o755;

/// Makes the folder `root`. `spare` is a free name to work with.
pub fn unpack(
    mut archive: File,
    desired: &Desired,
    owner: Attributes,
    root: &Place,
    spare: &Place,
) -> Result<Tree> {
    let length = Metadata::of(&archive, "the archive")?.size;
    let start = read_some(&mut archive, tar::BLOCK)?;
    archive.rewind().map_err(unreadable)?;
    let budget = &mut Budget::new(length, desired.max_mib);
    let strip = desired.strip.unwrap_or(0) as usize;
    let mut unpacker = Unpacker { root, strip, owner, tree: Tree::new(), members: 0 };
    unpacker.make_folder("")?;
    let visit = &mut |member: Member, content: &mut dyn Read| {
        let shown = |name| names::shown(&text::shorten(&names::to_text(name), 200));
        unpacker.add(&member, content).map_err(|error| error.context(format!("{:?}", shown(&member.name))))
    };
    match COMPRESSIONS.iter().find(|(magic, _)| start.starts_with(magic)) {
        _ if tar::is_header(&start) => tar::read(&mut archive, budget, visit)?,
        Some((_, program)) => {
            Program::new(program).arg("-dc").filter(archive, &mut |input| tar::read(input, budget, visit))?;
        }
        None if start.starts_with(b"PK") => zip::read(&archive, length, create(spare)?, budget, visit)?,
        None => return Err(Error::new("it is neither a tar nor a zip archive")),
    }
    if unpacker.tree.len() == 1 {
        return Err(Error::new(if strip > 0 { "`strip` leaves nothing of it" } else { "it is empty" }));
    }
    Ok(unpacker.tree)
}

fn create(place: &Place) -> Result<File> {
    let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
    let made = fs::openat(&place.folder.fd, place.os_name(), flags, Mode::RUSR | Mode::WUSR);
    made.map(File::from).map_err(|cause| place.error("make", cause))
}

struct Unpacker<'a> {
    root: &'a Place,
    strip: usize,
    owner: Attributes,
    tree: Tree,
    members: usize,
}

impl Unpacker<'_> {
    fn add(&mut self, member: &Member, content: &mut dyn Read) -> Result<()> {
        self.count()?;
        let key = self.key(&member.name)?;
        // The owner can always read, or an audit by that user could not.
        let mut mode = Some(member.mode & ALLOWED_MODE | 0o400);
        let shape = match &member.kind {
            Kind::Refused(what) => return Err(Error::new(format!("it is {what}"))),
            _ if key.is_empty() => return Ok(()),
            Kind::Folder => {
                self.make_folder(&key)?;
                mode = mode.map(|mode| mode | 0o700);
                Shape::Folder
            }
            Kind::File => write(&self.clear(&key)?, member, content)?,
            Kind::Link(target) => {
                let place = self.clear(&key)?;
                fs::symlinkat(&target[..], &place.folder.fd, place.os_name())
                    .map_err(|cause| place.error("make", cause))?;
                mode = None;
                Shape::Link(names::to_text(target))
            }
            Kind::HardLink(target) => {
                let target = self.key(target).unwrap_or_default();
                let Some(item) = self.tree.get(&target).filter(|it| it.shape != Shape::Folder).cloned()
                else {
                    return Err(Error::new(
                        "it is a hard link to something that is not an earlier file of the archive",
                    ));
                };
                // tar stores a file that it was given twice as a link to itself.
                if target != key {
                    let place = self.clear(&key)?;
                    places::hard_link(&reach(self.root, &target)?, &place)
                        .map_err(|cause| place.error("make", cause))?;
                }
                mode = item.mode;
                item.shape
            }
        };
        self.note(&key, shape, mode)
    }

    fn count(&mut self) -> Result<()> {
        self.members += 1;
        if self.members.max(self.tree.len()) > MOST_MEMBERS { Err(too_many()) } else { Ok(()) }
    }

    fn note(&mut self, key: &str, shape: Shape, mode: Option<u32>) -> Result<()> {
        self.tree.insert(key.into(), Item { shape, mode, was_there: false });
        places::give(&reach(self.root, key)?, Attributes { mode, ..self.owner })
    }

    /// It is empty for a name that `strip` leaves nothing of.
    fn key(&self, name: &[u8]) -> Result<String> {
        if name.len() > LONGEST_NAME || name.contains(&0) {
            return Err(Error::new(format!("its name holds a NUL or more than {LONGEST_NAME} bytes")));
        }
        let name = names::to_text(name);
        let parts = || name.split('/').filter(|part| !part.is_empty());
        if name.starts_with('/') || parts().any(|part| part == "..") {
            return Err(Error::new("its name is absolute or holds `..`, so it could lead out of the folder"));
        }
        if parts().count() > DEEPEST {
            return Err(Error::new(format!("it is more than {DEEPEST} folders deep")));
        }
        Ok(parts().skip(self.strip).filter(|part| *part != ".").flat_map(|part| ["/", part]).collect())
    }

    /// With those above it.
    fn make_folder(&mut self, key: &str) -> Result<()> {
        match self.tree.get(key) {
            Some(item) if item.shape == Shape::Folder => return Ok(()),
            Some(item) => {
                return Err(Error::new(format!(
                    "it needs a folder where the archive has {}",
                    item.shape.kind().noun()
                )));
            }
            None if key.is_empty() => {}
            None => self.make_folder(parent(key))?,
        }
        places::make_folder(&reach(self.root, key)?)?;
        self.note(key, Shape::Folder, Some(FOLDER_MODE))
    }

    /// Frees the place for a file or link. Of two members with one name, the later counts.
    fn clear(&mut self, key: &str) -> Result<Place> {
        self.make_folder(parent(key))?;
        let place = reach(self.root, key)?;
        match self.tree.get(key) {
            Some(item) if item.shape == Shape::Folder => {
                return Err(Error::new("the archive has a folder of that name too"));
            }
            Some(_) => places::discard(&place)?,
            None => {}
        }
        Ok(place)
    }
}

fn write(place: &Place, member: &Member, content: &mut dyn Read) -> Result<Shape> {
    let (mut file, mut digest, mut size) = (create(place)?, Sha256::new(), 0);
    let mut buffer = [0; 64 << 10];
    loop {
        let length = content.read(&mut buffer).map_err(unreadable)?;
        if length == 0 {
            break;
        }
        file.write_all(&buffer[..length]).map_err(|cause| place.error("write", cause))?;
        digest.update(&buffer[..length]);
        size += length as u64;
    }
    if let Some(time) =
        member.modified.and_then(|seconds| UNIX_EPOCH.checked_add(Duration::from_secs(seconds)))
    {
        file.set_modified(time).map_err(|cause| place.error("change", cause))?;
    }
    Ok(Shape::File(size, format!("{:x}", digest.finalize())))
}
