//! A configuration's files in the state folder.
//!
//! `undo/NAME.log` starts with a line that gives its format. Each further line is a key in hex, a mark, and an
//! [`Entry`] as JSON. `undo/NAME.copies/` has the files that were replaced. All assignments of a name share them.
//!
//! `undo/NAME.ahead` has the entries of a whole batch of changes, so that one sync serves them all. It is removed once
//! the log is on the disk. One that a run has left behind counts as the end of the log.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::ahead::Batch;
use super::entry::{self, Change, Entry, Group, Key};
use crate::journal::file_name;
use crate::store::{open_private, sync_together};
use crate::{Assignment, Error, Result, Store};

pub(super) const FOLDER: &str = "undo";
const HEADING: &str = "dscc-undo ";
const FORMAT: &str = "1";
const KEY_LENGTH: usize = 16;
const PROVISIONAL: char = '?';

pub struct Record {
    pub(super) store: Store,
    pub(super) name: String,
    pub assignment: Assignment,
    /// From this run's first entry until the record is next rewritten.
    open: RefCell<Option<Open>>,
    pub(super) ahead: Batch,
    copies_made: Cell<u64>,
}

struct Open {
    log: File,
    length: u64,
    /// What the record said when it was opened.
    known: HashMap<Group, Vec<Change>>,
    ahead: Option<File>,
    /// Whether the log has an entry that must be on the disk before the next change.
    is_log_due: bool,
    is_ahead_due: bool,
    /// The copies and folders of which that is true.
    due: HashSet<PathBuf>,
}

/// How much an entry adds to what is on the disk.
#[derive(PartialEq)]
pub(super) enum News {
    None,
    /// The object gets a new state, but what it was at first is known.
    After,
    All,
}

impl Open {
    fn news(&self, entry: &Entry) -> News {
        match self.known.get(&entry.group()) {
            Some(known) if known.iter().any(|known| known.tells_of(&entry.change)) => News::None,
            Some(_) => News::After,
            None => News::All,
        }
    }
}

impl Record {
    pub fn new(store: Store, configuration: &str, assignment: Assignment) -> Self {
        let name = file_name(configuration);
        Self {
            store,
            name,
            assignment,
            open: RefCell::default(),
            ahead: Batch::default(),
            copies_made: Cell::new(0),
        }
    }

    fn file(&self, ending: &str) -> String {
        format!("{FOLDER}/{}.{ending}", self.name)
    }

    fn path(&self, ending: &str) -> PathBuf {
        self.store.path(&self.file(ending))
    }

    fn failed(&self, cause: io::Error) -> Error {
        Error::io("write", self.path("log").display(), cause)
    }

    /// A file's whole lines. A kill can leave half a line, and a power cut zeros, where no change had followed yet.
    fn lines(&self, ending: &str) -> Result<String> {
        let path = self.path(ending);
        let mut bytes = match fs::read(&path) {
            Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                Vec::new()
            }
            read => read.map_err(|cause| Error::io("read", path.display(), cause))?,
        };
        if bytes.contains(&0) {
            bytes.truncate(bytes.iter().take_while(|byte| **byte != 0).count());
        }
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |last| last + 1));
        String::from_utf8(bytes).map_err(|_| self.damaged())
    }

    /// The log with its first line, and then what an earlier run has left ahead of it.
    fn read(&self) -> Result<[String; 2]> {
        let log = self.lines("log")?;
        let Some(first) = log.lines().next() else { return Ok(Default::default()) };
        self.store.check_is_ours()?;
        match first.strip_prefix(HEADING) {
            Some(FORMAT) if self.open.borrow().is_some() => Ok([log, String::new()]),
            Some(FORMAT) => Ok([log, self.lines("ahead")?]),
            Some(newer) => {
                let path = self.path("log");
                Err(Error::new(format!("{} has format {newer}, which needs a newer dscc", path.display())))
            }
            None => Err(self.damaged()),
        }
    }

    fn damaged(&self) -> Error {
        Error::new(format!("{} is damaged; delete it to start afresh", self.path("log").display()))
    }

    /// A line's key, whether it is provisional, and its JSON.
    fn split<'l>(&self, line: &'l str) -> Result<(Key, bool, &'l str)> {
        let split = || {
            let (key, rest) = line.split_at_checked(KEY_LENGTH)?;
            Some((Key(u64::from_str_radix(key, 16).ok()?), rest.starts_with(PROVISIONAL), rest.get(1..)?))
        };
        split().ok_or_else(|| self.damaged())
    }

    /// The key of each line, and whether it is provisional. That is much quicker than [`Self::entries`].
    pub fn keys(&self) -> Result<Vec<(Key, bool)>> {
        let key = |line| self.split(line).map(|(key, is_provisional, _)| (key, is_provisional));
        self.read()?.concat().lines().skip(1).map(key).collect()
    }

    /// Oldest first.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        self.parse(&self.read()?.concat())
    }

    fn parse(&self, text: &str) -> Result<Vec<Entry>> {
        let entry = |line| {
            let (key, is_provisional, json) = self.split(line)?;
            Ok(Entry { key, is_provisional, ..serde_json::from_str(json).map_err(|_| self.damaged())? })
        };
        text.lines().skip(1).map(entry).collect::<Result<_>>().map(entry::fold)
    }

    /// It needs the machine's lock. After an error the log is opened again, which cuts off what was half written.
    fn with_open<T>(&self, work: impl FnOnce(&mut Open) -> io::Result<T>) -> Result<T> {
        let mut open = match self.open.take() {
            Some(open) => open,
            None => {
                self.ahead.clear();
                self.reopen()?
            }
        };
        let result = work(&mut open).map_err(|cause| self.failed(cause))?;
        self.open.replace(Some(open));
        Ok(result)
    }

    fn reopen(&self) -> Result<Open> {
        let [text, left_ahead] = self.read()?;
        let mut known: HashMap<_, Vec<_>> = HashMap::new();
        // Damage is reported at the end of the run, and must not stop a repair.
        for entry in self.parse(&[&*text, &left_ahead].concat()).unwrap_or_default() {
            known.entry(entry.group()).or_default().push(entry.change);
        }
        let open = || {
            let folder = self.store.make_folder_unchecked(FOLDER)?;
            let (mut log, mut due) = (open_private(&self.path("log"))?, HashSet::new());
            log.set_len(text.len() as u64)?;
            log.seek(SeekFrom::End(0))?;
            if text.is_empty() {
                log.write_all(format!("{HEADING}{FORMAT}\n").as_bytes())?;
                due.extend([folder, self.store.path("")]);
            } else if !left_ahead.is_empty() {
                log.write_all(left_ahead.as_bytes())?;
                log.sync_data()?;
            }
            let _ = fs::remove_file(self.path("ahead"));
            let (length, is_log_due) = (log.stream_position()?, text.is_empty());
            Ok(Open { log, length, known, ahead: None, is_log_due, is_ahead_due: false, due })
        };
        let open = open().map_err(|cause| self.failed(cause))?;
        self.announce().map(|()| open)
    }

    pub(super) fn news(&self, entry: &Entry) -> Result<News> {
        self.with_open(|open| Ok(open.news(entry)))
    }

    /// The entry outlasts a kill at once, and a power cut after [`Self::secure`], or at once if it `was_ahead`.
    pub(super) fn append(&self, entry: &Entry, was_ahead: bool) -> Result<()> {
        self.with_open(|open| {
            let line = line(entry);
            open.log.write_all(line.as_bytes())?;
            open.length += line.len() as u64;
            if !was_ahead {
                let news = open.news(entry);
                open.is_log_due |= news != News::None;
                if news == News::All {
                    self.note_copy(open, entry);
                }
            }
            Ok(())
        })
    }

    pub(super) fn append_ahead(&self, entry: &Entry) -> Result<()> {
        self.with_open(|open| {
            let ahead = match &mut open.ahead {
                Some(ahead) => ahead,
                none => {
                    open.due.insert(self.store.path(FOLDER));
                    none.insert(open_private(&self.path("ahead"))?)
                }
            };
            ahead.write_all(line(entry).as_bytes())?;
            open.is_ahead_due = true;
            self.note_copy(open, entry);
            Ok(())
        })
    }

    fn note_copy(&self, open: &mut Open, entry: &Entry) {
        if let Some(copy) = entry.change.copy() {
            open.due.extend([self.copy(copy), self.path("copies")]);
        }
    }

    /// A point to which [`Self::take_back`] can return.
    pub(super) fn end(&self) -> Result<u64> {
        self.with_open(|open| Ok(open.length))
    }

    /// Drops the last entries, whose changes are known not to have been made.
    pub(super) fn take_back(&self, end: u64) -> Result<()> {
        self.with_open(|open| {
            open.log.set_len(end)?;
            open.length = open.log.seek(SeekFrom::End(0))?;
            Ok(())
        })
    }

    /// Brings what is due to the disk, in one go with some `other` files.
    pub(super) fn secure(&self, other: &[&File]) -> io::Result<()> {
        let mut open = self.open.borrow_mut();
        let Some(open) = open.as_mut() else { return sync_together(other, &[]) };
        let mut files = other.to_vec();
        if std::mem::take(&mut open.is_log_due) {
            files.push(&open.log);
        }
        if std::mem::take(&mut open.is_ahead_due) {
            files.extend(&open.ahead);
        }
        sync_together(&files, &Vec::from_iter(open.due.drain()))
    }

    /// Ends a run's appending, and tells whether there was any.
    pub fn close(&self) -> bool {
        let Some(Open { log, ahead, .. }) = self.open.take() else { return false };
        if log.sync_data().is_ok() && ahead.is_some() {
            drop(ahead);
            let _ = fs::remove_file(self.path("ahead"));
        }
        true
    }

    /// Leaves only these entries.
    pub fn rewrite(&self, entries: &[Entry]) -> Result<()> {
        self.close();
        let lines: String = entries.iter().map(line).collect();
        self.store.write(&self.file("log"), format!("{HEADING}{FORMAT}\n{lines}").as_bytes())?;
        let _ = fs::remove_file(self.path("ahead"));
        Ok(())
    }

    /// Removes the copies that none of the record's `entries` needs.
    pub fn drop_unused_copies(&self, entries: &[Entry]) {
        let needed: HashSet<_> = entries.iter().filter_map(|entry| entry.change.copy()).collect();
        for copy in fs::read_dir(self.path("copies")).into_iter().flatten().flatten() {
            if !needed.contains(&*copy.file_name().to_string_lossy()) {
                let _ = fs::remove_file(copy.path());
            }
        }
    }

    /// Gives a backup a second name, under which it outlives the backups, and returns that name.
    pub(super) fn keep_copy(&self, backup: &Path) -> Result<String> {
        self.add_copy(|copy| fs::hard_link(backup, copy).or_else(|_| fs::copy(backup, copy).map(drop)))
    }

    /// The same for a file that has no backup.
    pub(super) fn keep_content(&self, content: &mut impl io::Read) -> Result<String> {
        self.add_copy(|copy| io::copy(content, &mut open_private(copy)?).map(drop))
    }

    fn add_copy(&self, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<String> {
        let number = self.copies_made.replace(self.copies_made.get() + 1);
        let name = format!("{}-{number}", crate::unix_time().as_micros());
        let keep = || {
            if number == 0 {
                self.store.make_folder_unchecked(&self.file("copies"))?;
            }
            make(&self.copy(&name))
        };
        keep().map_err(|cause| Error::io("write", self.copy(&name).display(), cause))?;
        Ok(name)
    }

    pub fn copy(&self, name: &str) -> PathBuf {
        self.path("copies").join(name)
    }
}

fn line(entry: &Entry) -> String {
    let mark = if entry.is_provisional { PROVISIONAL } else { ' ' };
    let json = serde_json::to_string(entry).expect("an entry has only string keys");
    format!("{:0KEY_LENGTH$x}{mark}{json}\n", entry.key.0)
}
