//! Turns a path into an open folder and a name, without following a link that another user could have planted.
//!
//! All later work is relative to that folder, so swapping part of the path afterwards redirects nothing.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;
use std::rc::Rc;

use dscc_model::paths;
use windows_sys::Win32::Foundation::{ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_DIRECTORY, FILE_ATTRIBUTE_REPARSE_POINT, FILE_FLAG_BACKUP_SEMANTICS, FILE_READ_ATTRIBUTES,
    FILE_READ_DATA, FILE_TRAVERSE, READ_CONTROL,
};

use super::handles::{self, Opening};
use crate::access::Access;
use crate::machine::FileKind;
use crate::security::{Descriptor, own_account};
use crate::system::is_one_of;
use crate::writer::Attributes;
use crate::{Error, Result};

/// Windows' own limit.
const MOST_LINKS: usize = 63;
const MISSING: [u32; 2] = [ERROR_FILE_NOT_FOUND, ERROR_PATH_NOT_FOUND];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Metadata {
    /// A junction, a mounted volume and a symbolic link are all links.
    pub kind: FileKind,
    pub size: u64,
    /// Such as read-only and hidden.
    pub flags: u32,
    pub device: u64,
    pub(crate) index: u64,
    pub(crate) modified: u64,
}

impl Metadata {
    pub fn of(file: &File) -> io::Result<Self> {
        let found = handles::information(file)?;
        let joined = |high: u32, low: u32| u64::from(high) << 32 | u64::from(low);
        let has = |flag| found.dwFileAttributes & flag != 0;
        let kind = if has(FILE_ATTRIBUTE_REPARSE_POINT) && handles::is_link(file)? {
            FileKind::Link
        } else if has(FILE_ATTRIBUTE_DIRECTORY) {
            FileKind::Directory
        } else {
            FileKind::File
        };
        Ok(Self {
            kind,
            size: joined(found.nFileSizeHigh, found.nFileSizeLow),
            flags: found.dwFileAttributes,
            device: found.dwVolumeSerialNumber.into(),
            index: joined(found.nFileIndexHigh, found.nFileIndexLow),
            modified: joined(found.ftLastWriteTime.dwHighDateTime, found.ftLastWriteTime.dwLowDateTime),
        })
    }

    /// Through any link, so only for dscc's own folders.
    pub(crate) fn at(path: &Path) -> io::Result<Self> {
        Self::of(
            &File::options()
                .access_mode(FILE_READ_ATTRIBUTES)
                .custom_flags(FILE_FLAG_BACKUP_SEMANTICS)
                .open(path)?,
        )
    }

    /// What the name of a backup says in place of an owner and a mode.
    pub fn attributes(&self) -> Attributes {
        Attributes { uid: Some(0), gid: Some(0), mode: Some(0) }
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        (self.device, self.index) == (other.device, other.index)
    }

    /// Whether it is the same file, and nobody has written to it in between.
    pub fn has_same_content(&self, other: &Self) -> bool {
        self.is_same_file(other) && (self.size, self.modified) == (other.size, other.modified)
    }
}

pub struct Folder {
    pub(crate) handle: File,
    /// Without links or a backslash at its end, so `C:` for the top of a drive.
    pub path: String,
}

impl Folder {
    pub fn device(&self) -> Option<u64> {
        Metadata::of(&self.handle).ok().map(|found| found.device)
    }

    pub fn child(self: &Rc<Self>, name: &str) -> Place {
        Place { folder: self.clone(), name: name.into() }
    }

    /// A drive such as `C:`, or a `Volume{…}`. Only administrators say what those stand for.
    fn top(volume: &str, path: String) -> Result<Option<Rc<Self>>> {
        let mut options = File::options();
        options.access_mode(FILE_TRAVERSE | FILE_READ_ATTRIBUTES).custom_flags(FILE_FLAG_BACKUP_SEMANTICS);
        match options.open(format!(r"\\?\{volume}\")) {
            Ok(handle) => Ok(Some(Rc::new(Self { handle, path }))),
            Err(cause) if is_one_of(&cause, &MISSING) => Ok(None),
            Err(cause) => Err(Error::io("enter", path, cause)),
        }
    }
}

/// A name in an open folder. Nothing need be there. The top of a drive is the empty name in itself.
#[derive(Clone)]
pub struct Place {
    pub folder: Rc<Folder>,
    pub name: String,
}

impl Place {
    pub fn path(&self) -> String {
        if self.name.is_empty() && self.folder.path.contains('\\') {
            return self.folder.path.clone();
        }
        format!(r"{}\{}", self.folder.path, self.name)
    }

    /// Its path, for a report. A name that is not valid text never gets this far.
    pub fn shown(&self) -> String {
        self.path()
    }

    pub fn error(&self, verb: &str, cause: impl Into<io::Error>) -> Error {
        Error::io(verb, self.path(), cause)
    }

    pub fn metadata(&self) -> Result<Option<Metadata>> {
        self.look(0)?
            .map(|file| Metadata::of(&file).map_err(|cause| self.error("inspect", cause)))
            .transpose()
    }

    /// Who may do what with the thing that `expected` describes.
    pub fn access(&self, expected: &Metadata) -> Result<Access> {
        let file = self.open_with(READ_CONTROL, expected)?;
        Descriptor::of(&file).and_then(|it| it.access()).map_err(|cause| self.error("inspect", cause))
    }

    pub fn link_target(&self) -> Result<String> {
        let link = self.look(0)?.ok_or_else(|| self.changed())?;
        handles::link_target(&link).map_err(|cause| self.error("read", cause))
    }

    pub fn link_bytes(&self) -> Result<Vec<u8>> {
        self.link_target().map(String::into_bytes)
    }

    /// Opens what `expected` describes, for reading, and refuses anything swapped in since.
    pub fn open(&self, expected: &Metadata) -> Result<File> {
        let mut opening = Opening::with(FILE_READ_DATA);
        if expected.kind != FileKind::Link && expected.flags & FILE_ATTRIBUTE_REPARSE_POINT != 0 {
            // Only the driver that has stored it in a special way can give its content.
            opening.options = 0;
        }
        self.open_as(opening, expected, "read")
    }

    pub(crate) fn open_with(&self, rights: u32, expected: &Metadata) -> Result<File> {
        self.open_as(Opening::with(rights), expected, "open")
    }

    fn open_as(&self, opening: Opening, expected: &Metadata, verb: &str) -> Result<File> {
        let file = opening.open(&self.folder.handle, &self.name).map_err(|cause| self.error(verb, cause))?;
        match Metadata::of(&file) {
            Ok(found) if found.kind == expected.kind && found.is_same_file(expected) => Ok(file),
            _ => Err(self.changed()),
        }
    }

    fn changed(&self) -> Error {
        Error::new(format!("{} changed while it was being read", self.path()))
    }

    fn look(&self, rights: u32) -> Result<Option<File>> {
        match Opening::with(rights).open(&self.folder.handle, &self.name) {
            Err(cause) if is_one_of(&cause, &MISSING) => Ok(None),
            opened => opened.map(Some).map_err(|cause| self.error("inspect", cause)),
        }
    }

    /// The folder at this place; `None` when there is no such thing or it is something else.
    pub fn enter(&self) -> Result<Option<Rc<Folder>>> {
        let Some(found) = self.metadata()?.filter(|found| found.kind == FileKind::Directory) else {
            return Ok(None);
        };
        let handle = self.open_as(Opening::with(FILE_TRAVERSE), &found, "enter")?;
        Ok(Some(Rc::new(Folder { handle, path: self.path().trim_end_matches('\\').into() })))
    }

    /// The names in the folder at this place, sorted. Each is only ever used inside the open folder, so it does no harm
    /// that they are listed by its path.
    pub fn names(&self, _folder: &Metadata) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in
            std::fs::read_dir(format!(r"\\?\{}", self.path())).map_err(|cause| self.error("list", cause))?
        {
            let name = entry.map_err(|cause| self.error("list", cause))?.file_name().into_string();
            names.push(name.map_err(|_| Error::new(format!("a name in {} is not valid text", self.path())))?);
        }
        names.sort_unstable();
        Ok(names)
    }

    /// A mounted volume is a link, and so is all else that leads out of a tree.
    pub fn is_boundary(&self, found: &Metadata) -> Result<bool> {
        Ok(found.kind == FileKind::Link)
    }

    /// Whoever may write to an empty folder can make a junction of it, and it keeps its owner. So the link's list counts
    /// as well as its owner.
    fn trusted_target(&self, link: &Metadata) -> Result<String> {
        if self.access(link)?.is_changeable_by_others(own_account()) {
            let path = self.path();
            return Err(Error::new(format!(
                "{path} is a link that a user other than an administrator could have made, so it is not followed"
            )));
        }
        self.link_target()
    }
}

/// Finds places. It keeps no folder open, since Windows lets no program rename or remove one that is.
#[derive(Default)]
pub struct Folders;

impl Folders {
    pub fn clear(&self) {}

    /// The place that `path` names, which may hold a link; `None` when a folder above it is missing.
    pub fn locate(&self, path: &str) -> Result<Option<Place>> {
        locate(&checked(path)?, &mut 0)
    }

    /// Like [`Self::locate`], but it goes on through a link at the end, and tells what it finds.
    pub fn follow(&self, path: &str) -> Result<Option<(Place, Option<Metadata>)>> {
        follow(&checked(path)?, &mut 0)
    }
}

/// The native calls take any name, also one that no other program could open afterwards.
fn checked(path: &str) -> Result<String> {
    paths::windows(path).map(String::from).map_err(|why| Error::new(format!("{path} is wrong: {why}")))
}

fn locate(path: &str, links: &mut usize) -> Result<Option<Place>> {
    let (parent, name) = path.rsplit_once('\\').unwrap_or((path, ""));
    let folder = if parent.contains('\\') {
        let Some((place, Some(_))) = follow(parent, links)? else { return Ok(None) };
        place.enter()?
    } else {
        Folder::top(parent, parent.into())?
    };
    let Some(mut place) = folder.map(|folder| folder.child(name)) else { return Ok(None) };
    if !name.is_empty()
        && let Some(name) = place.look(0)?.as_ref().and_then(handles::true_name)
    {
        place.name = name;
    }
    Ok(Some(place))
}

fn follow(path: &str, links: &mut usize) -> Result<Option<(Place, Option<Metadata>)>> {
    let Some(place) = locate(path, links)? else { return Ok(None) };
    let link = match place.metadata()? {
        Some(link) if link.kind == FileKind::Link && !place.name.is_empty() => link,
        found => return Ok(Some((place, found))),
    };
    *links += 1;
    if *links > MOST_LINKS {
        return Err(Error::new(format!("{} leads through too many links", place.path())));
    }
    let target = place.trusted_target(&link)?;
    let target = match target.strip_prefix(r"\??\") {
        Some(volume) if volume.starts_with("Volume{") && volume.ends_with(r"}\") => {
            let Some(top) = Folder::top(volume.trim_end_matches('\\'), place.path())? else {
                return Ok(None);
            };
            let place = top.child("");
            return place.metadata().map(|found| Some((place, found)));
        }
        Some(absolute) => absolute.into(),
        None => paths::resolve_windows_link(&place.folder.path, &target),
    };
    let target =
        checked(&target).map_err(|error| error.context(format!("cannot follow {}", place.path())))?;
    follow(&target, links)
}
