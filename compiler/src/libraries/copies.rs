//! The copies of libraries that one build uses.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use dscc_model::text;

use super::{
    ENTRY, FOLDER, Files, LOCK, Lock, Locked, Origin, check_name, copy_folder, files, project_folder, shipped,
};
use crate::sources::shown;
use crate::{Code, Diagnostic, FolderEntry, Loader, Location, Memory, Nature, limits};

/// Gives a library's files as they were locked, and all others as the caller's loader does.
pub struct Copies<'a> {
    loader: &'a dyn Loader,
    /// The file that the build starts at.
    pub entry: PathBuf,
    /// Read when it is first needed, since many projects have no library.
    project: OnceCell<Project>,
    opened: HashSet<String>,
    verified: Memory,
    verified_bytes: usize,
}

struct Project {
    folder: PathBuf,
    lock: Result<Lock, String>,
}

impl<'a> Copies<'a> {
    pub fn new(loader: &'a dyn Loader) -> Self {
        let (entry, project, opened, verified) = Default::default();
        Self { loader, entry, project, opened, verified, verified_bytes: 0 }
    }

    fn project(&self) -> &Project {
        self.project.get_or_init(|| {
            let folder = project_folder(&self.entry, self.loader);
            Project { lock: Lock::read(&folder, self.loader), folder }
        })
    }

    /// The library whose copy holds a path.
    pub fn owner(&self, path: &Path) -> Option<&str> {
        if path.iter().all(|name| name != FOLDER) {
            return None;
        }
        let Project { folder, lock } = self.project();
        let name = path.strip_prefix(folder.join(FOLDER)).ok()?.iter().next()?.to_str()?;
        lock.as_ref().ok()?.libraries.get_key_value(name).map(|(name, _)| name.as_str())
    }

    /// Why the file `reader` may not read `path`, which is written at `at`.
    pub fn refusal(&self, reader: &Path, path: &Path, at: Location) -> Option<Diagnostic> {
        let (message, help) = match (self.owner(reader), self.owner(path)) {
            (Some(own), other) if other != Some(own) => (
                format!("the library `{own}` cannot read `{}`, which is outside its folder", shown(path)),
                "let the project read the file, and pass its content in as a property".to_owned(),
            ),
            (None, Some(other)) => (
                format!("`{}` belongs to the library `{other}`, which alone can read it", shown(path)),
                format!("write `import library \"{other}\" as …`, and use the names that it offers"),
            ),
            _ => return None,
        };
        Some(Diagnostic::new(Code::UnreadableFile, at, message).help(help))
    }

    /// Advice for `import "NAME"`, where that is no file but the name of a library.
    pub fn forgotten_keyword(&self, name: &str, path: &Path, at: Location) -> Option<Diagnostic> {
        if name.contains(['.', '/']) || self.loader.read(path).is_ok() {
            return None;
        }
        let is_added = self.project().lock.as_ref().is_ok_and(|lock| lock.libraries.contains_key(name));
        (is_added || shipped::names().any(|shipped| shipped == name)).then(|| {
            Diagnostic::new(Code::UnreadableFile, at, format!("`{name}` is a library, not a file"))
                .help("import it as one")
                .replace_with(format!("library {}", dscc_dsl::quote(name)))
        })
    }

    /// Compares a library with the lock, and gives the path of its entry. `at` is where it is named.
    pub fn open(&mut self, name: &str, at: Location) -> Result<PathBuf, Box<Diagnostic>> {
        let Project { folder, lock } = self.project();
        let copy = copy_folder(folder, name);
        if !self.opened.contains(name) {
            let lock = lock.as_ref().map_err(|cause| Diagnostic::new(Code::BadLibrary, at, cause))?;
            let locked = lock.libraries.get(name).ok_or_else(|| not_added(name, lock, at))?;
            let files = self.verify(name, locked, &copy, at)?;
            self.verified_bytes += files.values().map(Vec::len).sum::<usize>();
            if self.verified_bytes > limits::READ_BYTES {
                let limit = limits::READ_BYTES >> 20;
                let message = format!("`{name}` would exceed the limit of {limit} MiB read by one build");
                return Err(Diagnostic::new(Code::Limit, at, message).into());
            }
            self.verified = std::mem::take(&mut self.verified).with_all(&copy, files);
            self.opened.insert(name.into());
        }
        Ok(copy.join(ENTRY))
    }

    fn verify(
        &self,
        name: &str,
        locked: &Locked,
        copy: &Path,
        at: Location,
    ) -> Result<Files, Box<Diagnostic>> {
        let error = |message: String, help: String| {
            Box::new(Diagnostic::new(Code::BadLibrary, at, message).help(help))
        };
        if self.loader.list(copy).is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound) {
            // A dscc that ships the very files that are locked needs no copy of them.
            if let Origin::Shipped { name } = &locked.origin
                && let Some(Ok(files)) = shipped::named(name).map(|files| locked.verify(files))
            {
                return Ok(files);
            }
            let message = format!("the library `{name}` is in {LOCK}, but `{}` is missing", shown(copy));
            return Err(error(message, format!("run `dscc add {name}`, and commit the folder")));
        }
        files::read(copy, None, self.loader).and_then(|files| locked.verify(files)).map_err(|edits| {
            error(
                format!("the library `{name}` differs from {LOCK}: {edits}"),
                format!(
                    "`dscc add {name} --force` copies it again, and drops the edits; to depart from a rule, waive it"
                ),
            )
        })
    }

    fn loader_of(&self, path: &Path) -> &dyn Loader {
        if self.owner(path).is_some_and(|name| self.opened.contains(name)) {
            &self.verified
        } else {
            self.loader
        }
    }
}

impl Loader for Copies<'_> {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.loader_of(path).read(path)
    }

    fn read_argument(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.loader_of(path).read_argument(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        self.loader_of(folder).list(folder)
    }

    fn nature(&self, path: &Path) -> Nature {
        self.loader_of(path).nature(path)
    }
}

fn not_added(name: &str, lock: &Lock, at: Location) -> Diagnostic {
    let diagnostic = Diagnostic::new(
        Code::BadLibrary,
        at,
        format!("the library `{name}` has not been added to this project"),
    );
    let known =
        lock.libraries.keys().map(String::as_str).chain(shipped::names().map(|name| -> &str { name }));
    match text::closest(name, known) {
        _ if check_name(name).is_err() => diagnostic.help(
            "a library is imported whole, by the name that `dscc add FOLDER` or `dscc add URL@TAG` gives it",
        ),
        Some(shipped) if shipped == name => {
            diagnostic.help(format!("it comes with dscc: run `dscc add {name}`"))
        }
        Some(close) => {
            diagnostic.help(format!("did you mean `{close}`?")).replace_with(dscc_dsl::quote(close))
        }
        None => {
            diagnostic.help("run `dscc add FOLDER` or `dscc add URL@TAG`, and import the name that it prints")
        }
    }
}
