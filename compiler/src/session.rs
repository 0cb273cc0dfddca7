//! What every phase shares: the files that have been read, and what has been reported.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use dscc_dsl::SyntaxError;
use dscc_dsl::tree::Span;
use dscc_model::scalars::Date;
use dscc_model::{Value, text};

use crate::libraries::Copies;
use crate::loader::tidy;
use crate::sources::shown;
use crate::{
    Code, Diagnostic, EntryKind, FileId, Loader, Location, Nature, Severity, Sources, WrittenBody, limits,
};

/// Stands for an error that has been reported, or that follows from one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reported;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Excuse {
    Waiver,
    Exemption,
}

pub struct Session<'a> {
    pub loader: Copies<'a>,
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    pub pwsh_bodies: Vec<WrittenBody>,
    pub data: crate::data::Files,
    /// The last day of each waiver or exemption that has one, by where it is written.
    pub last_days: BTreeMap<Location, (Date, Excuse)>,
    seen: HashSet<(Code, Option<Location>, Option<Location>)>,
    files: HashMap<PathBuf, Value>,
    /// The addresses of the contents in `files` whose files are executable. A value has no room for that.
    executables: HashSet<*const u8>,
    read_bytes: usize,
    source_bytes: usize,
}

impl<'a> Session<'a> {
    pub fn new(loader: &'a dyn Loader, sources: Sources) -> Self {
        let (pwsh_bodies, seen, files) = Default::default();
        Self {
            loader: Copies::new(loader),
            last_days: BTreeMap::new(),
            sources,
            diagnostics: Vec::new(),
            pwsh_bodies,
            data: Default::default(),
            seen,
            files,
            executables: HashSet::new(),
            read_bytes: 0,
            source_bytes: 0,
        }
    }

    /// One place is reported once, however many rounds of a loop fail there.
    pub fn report(&mut self, diagnostic: Diagnostic) -> Reported {
        // Only its author can tidy a library.
        if diagnostic.code == Code::Unused
            && diagnostic.location.is_some_and(|at| self.library_of(at.file).is_some())
        {
            return Reported;
        }
        let key =
            (diagnostic.code, diagnostic.location, diagnostic.related.first().map(|label| label.location));
        // Warnings must not use up the room that errors need.
        let room = match diagnostic.severity() {
            Severity::Error => limits::DIAGNOSTICS,
            Severity::Warning => limits::DIAGNOSTICS / 2,
        };
        if self.diagnostics.len() < room && (key.1.is_none() || self.seen.insert(key)) {
            self.diagnostics.push(diagnostic);
        }
        Reported
    }

    /// Whether nothing more will be reported, so that there is no use in wording it.
    pub fn is_full(&self) -> bool {
        self.diagnostics.len() >= limits::DIAGNOSTICS
    }

    /// Whether an error points at this place already, or there is no room for one.
    pub fn has_reported(&self, at: Location) -> bool {
        self.is_full() || self.diagnostics.iter().any(|diagnostic| diagnostic.location == Some(at))
    }

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity() == Severity::Error)
    }

    pub fn report_syntax(&mut self, file: FileId, errors: Vec<SyntaxError>) {
        for error in errors {
            self.report(Diagnostic::from_syntax(file, error));
        }
    }

    /// The path that the string at `at` names.
    pub fn resolve(&mut self, written: &str, at: Location) -> Result<PathBuf, Reported> {
        if written.contains('\\') || written.is_empty() {
            let diagnostic =
                Diagnostic::new(Code::UnreadableFile, at, format!("{written:?} is not a path to read"));
            return Err(self.report(diagnostic.help("put `/` between folders, on every system")));
        }
        let folder = self.sources.get(at.file).path.parent().unwrap_or(Path::new(""));
        self.confine(tidy(&folder.join(written)), at)
    }

    /// Refuses a path that leads from the place `at` out of a library, or into one.
    pub fn confine(&mut self, path: PathBuf, at: Location) -> Result<PathBuf, Reported> {
        match self.loader.refusal(&self.sources.get(at.file).path, &path, at) {
            Some(refusal) => Err(self.report(refusal)),
            None => Ok(path),
        }
    }

    /// The name of the library that a file is part of.
    pub fn library_of(&self, file: FileId) -> Option<&str> {
        self.loader.owner(&self.sources.get(file).path)
    }

    /// A file's exact bytes.
    pub fn file(&mut self, path: &Path, at: Option<Location>) -> Result<Value, Reported> {
        if let Some(known) = self.files.get(path) {
            return Ok(known.clone());
        }
        let content = Value::from_bytes(&self.read(path, at)?);
        if self.loader.nature(path) == Nature::Executable {
            self.executables.extend(content.as_bytes().map(<[u8]>::as_ptr));
        }
        self.files.insert(path.into(), content.clone());
        Ok(content)
    }

    /// Whether this is the content of an executable file, as it was read.
    pub fn is_executable(&self, content: &Value) -> bool {
        content.as_bytes().is_some_and(|bytes| self.executables.contains(&bytes.as_ptr()))
    }

    /// A file's text, with its line ends as they were saved.
    pub fn text(&mut self, path: &Path, at: Option<Location>) -> Result<String, Reported> {
        let bytes = self.read(path, at)?;
        text::decode(&bytes).map(Into::into).map_err(|error| self.unreadable(path, at, error, None))
    }

    /// One line can stand for several waivers or exemptions, and the one that ends first counts.
    pub fn note_end(&mut self, excuse: Excuse, day: Date, at: Location) {
        let (earliest, _) = self.last_days.entry(at).or_insert((day, excuse));
        *earliest = day.min(*earliest);
    }

    /// Records where a body is: in the literal `at`, or in a `file` of its own.
    pub fn note_pwsh_body(&mut self, text: &str, at: Location, file: Option<PathBuf>) {
        let at = match file {
            Some(path) => {
                Location { file: self.sources.add(path, text.into()), span: Span::new(0, text.len()) }
            }
            None => at,
        };
        self.pwsh_bodies.push(WrittenBody { text: text.into(), at });
    }

    /// Reads a file that diagnostics can point into.
    pub fn source(&mut self, path: &Path, at: Option<Location>) -> Result<FileId, Reported> {
        let text = self.text(path, at)?;
        self.source_bytes += text.len();
        if self.source_bytes > limits::SOURCE_BYTES {
            return Err(self.over_limit(path, at, limits::SOURCE_BYTES >> 20, "MiB of sources"));
        }
        Ok(self.sources.add(path.into(), text))
    }

    /// Every file below a folder, by its path inside, apart from `.git` and the output of builds.
    pub fn folder(&mut self, root: &Path, at: Option<Location>) -> Result<BTreeMap<String, Value>, Reported> {
        let (mut files, mut entries, mut bytes) = (BTreeMap::new(), 0, 0);
        let mut pending = vec![(root.to_path_buf(), String::new())];
        while let Some((folder, prefix)) = pending.pop() {
            let mut listed = self.loader.list(&folder).map_err(|error| self.failed(&folder, at, &error))?;
            listed.sort();
            entries += listed.len();
            if entries > limits::FOLDER_ENTRIES {
                return Err(self.over_limit(root, at, limits::FOLDER_ENTRIES, "files in a folder"));
            }
            for entry in listed.into_iter().filter(|entry| entry.name != ".git") {
                let (path, name) = (folder.join(&entry.name), format!("{prefix}{}", entry.name));
                match entry.kind {
                    EntryKind::Folder if self.loader.nature(&path) == Nature::BuildOutput => {}
                    EntryKind::Folder => pending.push((path, name + "/")),
                    EntryKind::File => {
                        let content = self.file(&path, at)?;
                        bytes += content.as_bytes().map_or(0, <[u8]>::len);
                        files.insert(name, content);
                    }
                    EntryKind::Other => {
                        let help =
                            "a package holds only plain files; make links with a `Link` resource".into();
                        return Err(self.unreadable(&path, at, "it is a link or a special file", Some(help)));
                    }
                }
                if bytes > limits::FILE_BYTES {
                    return Err(self.over_limit(root, at, limits::FILE_BYTES >> 20, "MiB in a folder"));
                }
            }
        }
        Ok(files)
    }

    /// The names in a folder; none when it cannot be listed.
    pub fn names_in(&self, folder: &Path) -> Vec<String> {
        let mut names: Vec<_> =
            self.loader.list(folder).into_iter().flatten().map(|entry| entry.name).collect();
        names.sort();
        names
    }

    fn read(&mut self, path: &Path, at: Option<Location>) -> Result<Vec<u8>, Reported> {
        if self.read_bytes > limits::READ_BYTES {
            return Err(Reported);
        }
        let read = if at.is_some() { self.loader.read(path) } else { self.loader.read_argument(path) };
        let bytes = read.map_err(|error| self.failed(path, at, &error))?;
        self.read_bytes += bytes.len();
        if self.read_bytes > limits::READ_BYTES {
            return Err(self.over_limit(path, at, limits::READ_BYTES >> 20, "MiB read by one build"));
        }
        Ok(bytes)
    }

    fn failed(&mut self, path: &Path, at: Option<Location>, error: &io::Error) -> Reported {
        let (why, help) = match error.kind() {
            io::ErrorKind::NotFound => {
                let beside = self.names_in(path.parent().unwrap_or(Path::new("")));
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let close = text::closest(&name, beside.iter().map(String::as_str));
                let help = close.map(|close| format!("did you mean `{close}`?"));
                (
                    "it does not exist",
                    help.or(at.map(|_| "a path is relative to the file that holds it".into())),
                )
            }
            io::ErrorKind::IsADirectory => ("it is a folder", None),
            io::ErrorKind::NotADirectory => ("it is not a folder", None),
            io::ErrorKind::PermissionDenied => ("permission is denied", None),
            _ => return self.unreadable(path, at, error, None),
        };
        self.unreadable(path, at, why, help)
    }

    fn unreadable(
        &mut self,
        path: &Path,
        at: Option<Location>,
        why: impl Display,
        help: Option<String>,
    ) -> Reported {
        let message = format!("cannot read `{}`: {why}", shown(path));
        self.report(Diagnostic { help, ..Diagnostic::new(Code::UnreadableFile, at, message) })
    }

    fn over_limit(&mut self, path: &Path, at: Option<Location>, limit: usize, unit: &str) -> Reported {
        let message = format!("`{}` would exceed the limit of {limit} {unit}", shown(path));
        self.report(Diagnostic::new(Code::Limit, at, message))
    }
}
