//! Replacing a file in one step: written aside, validated, backed up, synced, then renamed.

use std::fs::File;
use std::io::Write;

use dscc_model::edits::JointEdit;
use rustix::fs;
use rustix::fs::{Access, AtFlags, Mode, OFlags};

use super::entries::check_replaceable;
use super::{Attributes, Content, Writer};
use crate::backups::Version;
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};
use crate::writer::candidate_name;
use crate::{Error, Program, Result};

/// How to replace a file. The default keeps all its attributes, and edits the file that a link leads to.
#[derive(Clone, Default)]
pub struct Replacement<'a> {
    pub attributes: Attributes,
    /// For a file that does not exist yet; otherwise 0644, or 0600 for a secret.
    pub new_mode: Option<u32>,
    /// A program and its arguments, with `%s` for the candidate.
    pub validate: Option<Vec<&'a str>>,
    /// A link at the path is itself replaced.
    pub replaces_link: bool,
    /// Puts back what was there before, so the guards against lock-outs do not apply.
    pub is_restore: bool,
    /// The edits that the new content is made of, if they are several resources'.
    pub joint: Option<&'a JointEdit>,
}

/// A name beside the target, which is removed unless it has been renamed into place.
pub struct Candidate(pub Place);

impl Candidate {
    /// The name is fixed, so what a killed run left behind goes now; `.d` folders ignore a name like this.
    pub fn beside(target: &Place) -> Self {
        let candidate = target.folder.child(&candidate_name(&target.name));
        let _ = fs::unlinkat(&candidate.folder.fd, candidate.os_name(), AtFlags::empty());
        Self(candidate)
    }

    /// Where the candidate for `path` will be.
    pub fn path_beside(path: &str) -> String {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        format!("{folder}/{}", candidate_name(name))
    }

    pub fn rename_to(mut self, target: &Place) -> Result<()> {
        let folder = &target.folder.fd;
        fs::renameat(folder, self.0.os_name(), folder, target.os_name())
            .map_err(|cause| target.error("replace", cause))?;
        self.0.name.clear();
        Ok(())
    }
}

impl Drop for Candidate {
    fn drop(&mut self) {
        if !self.0.name.is_empty() {
            let _ = fs::unlinkat(&self.0.folder.fd, self.0.os_name(), AtFlags::empty());
        }
    }
}

impl Writer<'_> {
    pub fn replace(&self, path: &str, content: Content, how: &Replacement) -> Result<()> {
        let target =
            self.make_parents(&if how.replaces_link { path.into() } else { self.real_path(path)? })?;
        let found = target.metadata()?;
        let old = match found {
            Some(found) if found.kind != FileKind::Link => Some((target.open_file(&found)?, found)),
            _ => None,
        };
        if let Some(link) = found.filter(|found| found.kind == FileKind::Link) {
            check_replaceable(&target, &link)?;
        }

        let basis = match found {
            // The reading went through the link, to a file that is not the one replaced.
            Some(link) if link.kind == FileKind::Link => found,
            _ => self.seen.borrow().get(&target.path()).copied().unwrap_or(found),
        };
        let is_mounted = old.is_some() && target.is_mount_point()?;
        // A mounted file is often the only thing that can be written in its folder.
        let is_folder_writable =
            || fs::accessat(&target.folder.fd, ".", Access::WRITE_OK, AtFlags::empty()).is_ok();
        let scratch = if is_mounted && !is_folder_writable() { Some(self.scratch()?) } else { None };
        let beside = match &scratch {
            Some(folder) => self.make_parents(&folder.path().join(&target.name).to_string_lossy())?,
            None => target.clone(),
        };

        let mut unsynced = None;
        let (candidate, written) = match self.journal.staging.take(path, content, how, found) {
            Some(staged) => (staged.candidate, staged.written),
            None => {
                let (candidate, file) = self.write_candidate(path, &beside, old.as_ref(), content, how)?;
                let written = Metadata::of(&file, path)?;
                if how.validate.is_some() {
                    // The file is closed before a validator runs, which could not otherwise execute it.
                    file.sync_all().map_err(|cause| target.error("write", cause))?;
                } else if old.is_some() || !matches!(content, Content::Bytes([])) {
                    // A new, empty file has nothing that a power cut could tear.
                    unsynced = Some(file);
                }
                (candidate, written)
            }
        };

        if let Some(words) = &how.validate {
            self.validate(words, &candidate.0.path(), path)?;
            // The guard may remember the old content, so that must not be stale.
            self.check_unchanged(&target, basis)?;
        }
        let is_edit = self.seen.borrow().contains_key(&target.path());
        match content {
            _ if how.is_restore => {}
            Content::Bytes(bytes) => {
                let (real, new) = (target.path(), candidate.0.path());
                if real != path {
                    (self.guards.linked_content)(self, path, &real, Some((&new, bytes)))?;
                }
                (self.guards.content)(self, &real, Some((&new, bytes)))?
            }
            Content::File(_) => self.guard_with_file(&target, &candidate.0.path())?,
        }
        let put_in_place = |backup: Option<Version>| {
            if !candidate.0.metadata()?.is_some_and(|found| found.is_same_file(&written)) {
                return Err(Error::new(format!("the new {path} was tampered with before it was in place")));
            }
            // That takes a sync, so it comes before the last look at the file.
            self.tell_listeners()?;
            // What another program has just written must not go on record as part of this change.
            self.check_unchanged(&target, basis)?;
            self.record_unless_refused(|| {
                self.record_replacement(
                    (&target, found.as_ref()),
                    (&candidate.0, &written),
                    backup.as_ref(),
                    (content, how),
                )?;
                let synced = self.secure_record(unsynced.as_ref().as_slice());
                synced.map_err(|error| error.context(format!("cannot write {path}")))?;
                self.check_unchanged(&target, basis)
            })?;
            drop(unsynced);
            match &found {
                Some(found) if is_mounted => {
                    self.overwrite((&target, found), (&candidate.0, &written), backup)
                }
                _ => self.change(|| candidate.rename_to(&target)),
            }
        };
        match &found {
            Some(found) => self.back_up_and(&target, found, content.loss(), put_in_place)?,
            None => put_in_place(None)?,
        }
        self.note_written(&target, written);
        match &old {
            Some((file, found)) if is_edit && !is_mounted => {
                self.carry_over_appended(&target, file, found)?
            }
            Some(_) => {}
            None => self.label(&target),
        }
        Ok(())
    }

    /// The new file beside `target`, with its attributes, not yet synced.
    pub(super) fn write_candidate(
        &self,
        path: &str,
        target: &Place,
        old: Option<&(File, Metadata)>,
        content: Content,
        how: &Replacement,
    ) -> Result<(Candidate, File)> {
        let candidate = Candidate::beside(target);
        let default_mode =
            how.new_mode.unwrap_or_else(|| if self.holds_secret(path) { 0o600 } else { 0o644 });
        let write = || -> std::io::Result<File> {
            let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let private = Mode::RUSR | Mode::WUSR;
            let mut file = File::from(fs::openat(&target.folder.fd, candidate.0.os_name(), flags, private)?);
            match content {
                Content::Bytes(bytes) => file.write_all(bytes)?,
                Content::File(mut source) => drop(std::io::copy(&mut source, &mut file)?),
            }
            how.attributes.give_to_replacement(
                &file,
                old.map(|(file, found)| (file, found)),
                default_mode,
            )?;
            Ok(file)
        };
        let file = write().map_err(|cause| target.error("write", cause))?;
        Ok((candidate, file))
    }

    /// Guards a change after which `target` reads as the file at `source` does, or as nothing.
    pub(super) fn guard_with_file(&self, target: &Place, source: &str) -> Result<()> {
        /// No file that decides logins is larger.
        const LARGEST_GUARDED: u64 = 4 << 20;
        let content = match self.stat(source).ok().flatten() {
            Some(found) if found.size > LARGEST_GUARDED => return Ok(()),
            Some(_) => self.read(source).ok().flatten(),
            None => None,
        };
        (self.guards.content)(self, &target.path(), content.as_deref().map(|bytes| (source, bytes)))
    }

    /// Writes to a file of the kernel's, under /proc or /sys, which cannot be replaced.
    pub fn write_in_place(&self, path: &str, content: &[u8]) -> Result<()> {
        self.record_kernel_value(path, content)?;
        let write = || File::options().write(true).open(path)?.write_all(content);
        self.change(|| write().map_err(|cause| Error::io("write", path, cause)))
    }

    /// Something new inherits its folder's SELinux label, which is not always the one that the policy wants.
    pub fn label(&self, new: &Place) {
        if std::path::Path::new("/sys/fs/selinux/enforce").exists() {
            let _ = self.ask(Program::new("restorecon").arg("-R").arg(new.path()));
        }
    }
}
