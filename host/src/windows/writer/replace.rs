//! Replacing a file in one step: written aside, flushed, validated, backed up, then renamed.

use std::io::{self, Write};
use std::time::Duration;

use windows_sys::Wdk::Storage::FileSystem::{FILE_CREATE, FILE_NON_DIRECTORY_FILE};
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Storage::FileSystem::{
    DELETE, FILE_ATTRIBUTE_HIDDEN, FILE_ATTRIBUTE_NOT_CONTENT_INDEXED, FILE_ATTRIBUTE_READONLY,
    FILE_ATTRIBUTE_SYSTEM, FILE_GENERIC_WRITE, READ_CONTROL, WRITE_DAC,
};

use super::entries::check_replaceable;
use super::ownership::{Ownership, security_of};
use crate::backups::Version;
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};
use crate::security::{self, Descriptor};
use crate::system::is_one_of;
use crate::windows::machine::handles::{self, Opening};
use crate::writer::{Attributes, Content, candidate_name, check_not_folder};
use crate::{Error, Result, Writer};

const KEPT_FLAGS: u32 = FILE_ATTRIBUTE_READONLY
    | FILE_ATTRIBUTE_HIDDEN
    | FILE_ATTRIBUTE_SYSTEM
    | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED;
/// In milliseconds. A virus scanner or an indexer holds a file for a moment after each write.
const PAUSES: [u64; 5] = [10, 50, 200, 500, 1000];

/// How to replace a file. It keeps its owner and its access control list; a new one inherits its folder's. The default
/// edits the file that a link leads to.
#[derive(Clone, Default)]
pub struct Replacement<'a> {
    /// These are Linux's, and mean nothing here.
    pub attributes: Attributes,
    /// A program and its arguments, with `%s` for the candidate.
    pub validate: Option<Vec<&'a str>>,
    /// A link at the path is itself replaced.
    pub replaces_link: bool,
    /// What a new file gets, instead of inheriting.
    pub if_new: Option<&'a Ownership>,
}

/// A name beside the target. Whatever has it is removed when this is made and when it is dropped.
pub struct Candidate(pub(crate) Place);

impl Candidate {
    fn beside(target: &Place) -> Self {
        let candidate = Self(target.folder.child(&candidate_name(&target.name)));
        candidate.clear();
        candidate
    }

    fn clear(&self) {
        let _ = Opening::with(DELETE).open(&self.0.folder.handle, &self.0.name).and_then(handles::delete);
    }

    /// It is closed afterwards, or a validator could not open it.
    fn write(
        &self,
        content: Content,
        old: Option<(&Descriptor, u32)>,
        is_secret: bool,
    ) -> io::Result<Metadata> {
        let opening = Opening {
            // Nobody can open it before its list is right.
            sharing: 0,
            disposition: FILE_CREATE,
            options: FILE_NON_DIRECTORY_FILE,
            attributes: old.map_or(0, |(_, flags)| flags & KEPT_FLAGS),
            descriptor: old.map(|(descriptor, _)| descriptor),
            ..Opening::with(FILE_GENERIC_WRITE | WRITE_DAC)
        };
        let mut file = opening.open(&self.0.folder.handle, &self.0.name)?;
        if is_secret && old.is_none() {
            security::shut_out_crowds(&file)?;
        }
        match content {
            Content::Bytes(bytes) => file.write_all(bytes)?,
            Content::File(mut source) => drop(io::copy(&mut source, &mut file)?),
        }
        file.sync_all()?;
        Metadata::of(&file)
    }

    fn rename_to(&self, target: &Place, written: &Metadata) -> Result<()> {
        let mut pauses = PAUSES.iter();
        loop {
            let opened = Opening::with(DELETE).open(&self.0.folder.handle, &self.0.name);
            let renamed = opened.and_then(|file| match Metadata::of(&file)? {
                found if found.is_same_file(written) && found.size == written.size => {
                    handles::rename(&file, &target.folder.handle, &target.name)
                }
                _ => Err(io::Error::other("the new file was tampered with before it was in place")),
            });
            let Err(cause) = renamed else { return Ok(()) };
            // Windows gives either for a file that is open.
            if !is_one_of(&cause, &[ERROR_SHARING_VIOLATION, ERROR_ACCESS_DENIED]) {
                return Err(target.error("replace", cause));
            }
            let Some(pause) = pauses.next() else {
                let path = target.path();
                return Err(Error::new(format!(
                    "cannot replace {path}: a program has it open, or access is denied"
                )));
            };
            std::thread::sleep(Duration::from_millis(*pause));
        }
    }
}

impl Drop for Candidate {
    fn drop(&mut self) {
        self.clear();
    }
}

impl Writer<'_> {
    pub fn replace(&self, path: &str, content: Content, how: &Replacement) -> Result<()> {
        let target =
            self.make_parents(&if how.replaces_link { path.into() } else { self.real_path(path)? })?;
        let found = target.metadata()?;
        let mut old = None;
        let mut basis = found;
        if let Some(found) = &found {
            check_not_folder(&target, found)?;
            if found.kind == FileKind::File {
                old = Some((security_of(&target, found)?, found.flags));
            } else {
                check_replaceable(&target, found)?;
            }
        }
        if found.is_none_or(|found| found.kind == FileKind::File) {
            basis = self.seen.borrow().get(&target.path()).copied().unwrap_or(found);
        }
        if let (None, Some(ownership)) = (&old, how.if_new) {
            old = Some(ownership.for_new_file(&target)?);
        }

        let candidate = Candidate::beside(&target);
        let old = old.as_ref().map(|(descriptor, flags)| (descriptor, *flags));
        let written = candidate.write(content, old, self.holds_secret(path));
        let written = written.map_err(|cause| target.error("write", cause))?;
        if let Some(words) = &how.validate {
            self.validate(words, &candidate.0.path(), path)?;
        }
        let put_in_place = |backup: Option<Version>| {
            // That takes a flush, so it comes before the last look at the file.
            self.tell_listeners()?;
            self.check_unchanged(&target, basis)?;
            // Windows may have set the file's time only when it was closed.
            let closed = candidate.0.metadata()?.unwrap_or(written);
            self.record_unless_refused(|| {
                let (old, new) = ((&target, found.as_ref()), (&candidate.0, &closed));
                self.record_replacement(old, new, backup.as_ref(), (content, how))?;
                self.secure_record(&[])?;
                self.check_unchanged(&target, basis)
            })?;
            self.change(|| candidate.rename_to(&target, &written))
        };
        match &found {
            Some(found) => self.back_up_and(&target, found, content.loss(), put_in_place)?,
            None => put_in_place(None)?,
        }
        self.note_written(&target, target.metadata()?.unwrap_or(written));
        Ok(())
    }

    /// Windows has no owner, group or mode that a resource could ask for.
    pub fn set_attributes_at(&self, _: &Place, _: Attributes) -> Result<()> {
        Ok(())
    }

    /// Takes the groups that everybody is in off a file's access control list.
    pub fn shut_out_crowds(&self, place: &Place, found: &Metadata) -> Result<()> {
        let file = place.open_with(READ_CONTROL | WRITE_DAC, found)?;
        self.change(|| security::shut_out_crowds(&file).map_err(|cause| place.error("protect", cause)))
    }
}
