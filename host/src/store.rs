//! The private folder that holds the lock, backups, and what must outlive a process.

use std::fs;
use std::fs::{File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[cfg(windows)]
pub(crate) use crate::windows::store::sync_together;
use crate::{Error, Result};

const FORMAT: u32 = 1;
const LOCK_WAIT: Duration = Duration::from_secs(300);

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Debug, Clone)]
pub struct Store {
    pub(crate) folder: PathBuf,
}

impl Store {
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// `DSCC_STATE_DIR`, else the machine's for root or an administrator, else the user's state folder.
    pub fn from_environment() -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let own = || variable("XDG_STATE_HOME").or_else(|| Some(variable("HOME")?.join(".local/state")));
        let own = || own().or_else(|| variable("LOCALAPPDATA"));
        variable("DSCC_STATE_DIR")
            .or_else(|| is_root().then(roots_folder))
            .or_else(|| Some(own()?.join("dscc")))
            .and_then(|folder| std::path::absolute(folder).ok())
            .map(Self::at)
            .ok_or_else(|| Error::new("there is no home folder to keep state in; set DSCC_STATE_DIR"))
    }

    /// A path inside the store. Nothing is made.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Makes a folder inside the store that only its owner can enter.
    pub fn make_folder(&self, name: &str) -> Result<PathBuf> {
        let made = self.make_folder_unchecked(name);
        let folder = made.map_err(|cause| Error::io("make", self.path(name).display(), cause))?;
        self.check_is_ours()?;
        Ok(folder)
    }

    /// A private folder that is removed when it is dropped.
    pub fn scratch(&self) -> Result<tempfile::TempDir> {
        let folder = self.make_folder("scratch")?;
        tempfile::tempdir_in(&folder).map_err(|cause| Error::io("write in", folder.display(), cause))
    }

    /// For a caller that holds the lock, which has checked the store already.
    #[cfg(unix)]
    pub fn make_folder_unchecked(&self, name: &str) -> std::io::Result<PathBuf> {
        let mut builder = fs::DirBuilder::new();
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(self.path(name)).map(|()| self.path(name))
    }

    /// The store's folder, or the nearest one above it where it could not be made yet.
    pub(crate) fn nearest_folder(&self) -> &Path {
        self.folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(&self.folder)
    }

    /// Tells its folder under any name. `None` until it has been made.
    #[cfg(target_os = "linux")]
    pub fn metadata(&self) -> Option<crate::machine::Metadata> {
        rustix::fs::stat(&self.folder).ok().map(Into::into)
    }

    #[cfg(target_os = "linux")]
    pub fn device(&self) -> Option<u64> {
        Some(std::os::unix::fs::MetadataExt::dev(&self.nearest_folder().metadata().ok()?))
    }

    /// Whether `size` more bytes would leave its disk with almost no space.
    #[cfg(target_os = "linux")]
    pub fn is_nearly_full(&self, size: u64) -> bool {
        let Ok(disk) = rustix::fs::statvfs(self.nearest_folder()) else { return false };
        let margin = margin(disk.f_blocks * disk.f_frsize);
        // A filesystem without a limit, or without a table of files, gives zero for both figures.
        (disk.f_blocks > 0 && disk.f_bavail * disk.f_frsize < size + margin)
            || (disk.f_files > 0 && disk.f_favail < 16)
    }

    /// State decides what root restarts and restores, so nobody else may have put it there.
    #[cfg(unix)]
    pub fn check_is_ours(&self) -> Result<()> {
        if let Ok(found) = fs::metadata(&self.folder) {
            use std::os::unix::fs::MetadataExt;
            // Others than root often have a group to themselves, and a umask that lets it write.
            let shared = if is_root() && found.gid() != 0 { 0o022 } else { 0o002 };
            if ![0, rustix::process::geteuid().as_raw()].contains(&found.uid()) || found.mode() & shared != 0
            {
                return Err(self.not_ours());
            }
        }
        Ok(())
    }

    pub(crate) fn not_ours(&self) -> Error {
        let folder = self.folder.display();
        let remedy = if cfg!(windows) { "delete it, or set" } else { "set" };
        Error::new(format!(
            "another user can write to the state folder {folder}; {remedy} DSCC_STATE_DIR to a private one"
        ))
    }

    /// Waits for other runs that write, and for a program that a killed one has left running. The lock is held
    /// until the file is dropped.
    pub fn lock(&self) -> Result<File> {
        let (path, made) = (self.path("lock"), self.make_folder_unchecked(""));
        self.check_is_ours()?;
        let file = match made.and_then(|_| open_private(&path)) {
            // A first run on a full disk may be the one that frees it, and a folder can be locked too.
            Err(cause) if cause.kind() == ErrorKind::StorageFull => File::open(self.nearest_folder()),
            opened => opened,
        };
        let file = file.map_err(|cause| Error::io("open", path.display(), cause))?;
        let started = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(cause)) => return Err(Error::io("lock", path.display(), cause)),
                Err(TryLockError::WouldBlock) if started.elapsed() > LOCK_WAIT => {
                    let path = path.display();
                    return Err(Error::new(format!(
                        "another dscc run has held {path} for five minutes; try again when that run has ended"
                    )));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(20)),
            }
        }
        #[cfg(target_os = "linux")]
        crate::survivor::wait(self, LOCK_WAIT)?;
        Ok(file)
    }

    /// Reads a record; one that was never saved is the default.
    pub fn load<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let path = self.path(name);
        let bytes = match fs::read(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(T::default()),
            read => read.map_err(|cause| Error::io("read", path.display(), cause))?,
        };
        self.check_is_ours()?;
        let damaged =
            |cause| Error::new(format!("{} is damaged ({cause}); delete it to start afresh", path.display()));
        match serde_json::from_slice::<Versioned<Nothing>>(&bytes).map_err(damaged)?.format {
            FORMAT => Ok(serde_json::from_slice::<Versioned<T>>(&bytes).map_err(damaged)?.content),
            newer => {
                Err(Error::new(format!("{} has format {newer}, which needs a newer dscc", path.display())))
            }
        }
    }

    /// Saves a record durably; the default is saved by removing the file, which works on a full disk too.
    pub fn save<T: Serialize + Default + PartialEq>(&self, name: &str, record: &T) -> Result<()> {
        if *record == T::default() {
            // On Windows a junction in the store's place could lead the removal to any file.
            if cfg!(windows) {
                self.make_folder("")?;
            }
            return match fs::remove_file(self.path(name)) {
                Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
                removed => removed.map_err(|cause| Error::io("remove", self.path(name).display(), cause)),
            };
        }
        self.write(name, &encode(name, record)?)
    }

    /// Saves a record whose loss in a power cut does no harm.
    pub fn save_without_sync(&self, name: &str, record: &impl Serialize) -> Result<()> {
        self.replace(name, &encode(name, record)?, false)
    }

    /// Saves a small record that need not outlast a boot. It is written over the last one, which is quick and
    /// needs no new space.
    #[cfg(target_os = "linux")]
    pub fn jot(&self, name: &str, record: &impl Serialize) -> std::io::Result<()> {
        let json = serde_json::to_string(&Versioned { format: FORMAT, content: record })?;
        open_private(&self.path(name))?.write_all(format!("{json:255}\n").as_bytes())
    }

    /// Replaces a file of the store, in one step and durably.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.replace(name, bytes, true)
    }

    fn replace(&self, name: &str, bytes: &[u8], syncs: bool) -> Result<()> {
        let folder = self.make_folder(name.rsplit_once('/').map_or("", |(folder, _)| folder))?;
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(bytes)?;
            if syncs {
                file.as_file().sync_data()?;
            }
            file.persist(self.path(name))?;
            if syncs && cfg!(unix) { File::open(&folder)?.sync_all() } else { Ok(()) }
        };
        write().map_err(|cause| Error::io("write", self.path(name).display(), cause))
    }
}

fn encode(name: &str, record: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(&Versioned { format: FORMAT, content: record })
        .map_err(|cause| Error::io("encode", name, cause))
}

#[derive(Deserialize)]
struct Nothing {}

/// How much of a disk of this size is left free.
#[cfg(any(target_os = "linux", windows))]
pub(crate) fn margin(total: u64) -> u64 {
    (total / 20).min(256 << 20)
}

pub fn open_private(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

/// Syncs open files, and the files and folders at `paths`. A filesystem commits the syncs that wait together in one go.
#[cfg(target_os = "linux")]
pub(crate) fn sync_together(files: &[&File], paths: &[PathBuf]) -> std::io::Result<()> {
    const MOST_THREADS: usize = 16;
    let sync = |number: usize| match number.checked_sub(files.len()).map(|number| &paths[number]) {
        None => files[number].sync_all(),
        Some(path) => File::open(path)?.sync_all(),
    };
    let count = files.len() + paths.len();
    let share = |first: usize| (first..count).step_by(MOST_THREADS).try_for_each(sync);
    std::thread::scope(|scope| {
        let start =
            |first| std::thread::Builder::new().spawn_scoped(scope, move || share(first)).map_err(|_| first);
        let threads: Vec<_> = (1..count.min(MOST_THREADS)).map(start).collect();
        threads.into_iter().fold(share(0), |outcome, thread| match thread {
            Ok(thread) => outcome.and(thread.join().unwrap_or_else(|_| Err(ErrorKind::Other.into()))),
            Err(not_started) => outcome.and(share(not_started)),
        })
    })
}

pub fn is_root() -> bool {
    #[cfg(unix)]
    return rustix::process::geteuid().is_root();
    #[cfg(windows)]
    crate::security::is_administrator()
}

/// The state folder of root, or of the system and the administrators.
pub(crate) fn roots_folder() -> PathBuf {
    #[cfg(unix)]
    return "/var/lib/dscc".into();
    #[cfg(windows)]
    crate::system::top_folder("ProgramData").join("dscc")
}
