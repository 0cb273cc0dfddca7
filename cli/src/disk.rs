//! Gives the compiler the real file system.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use dscc_compiler::{EntryKind, FolderEntry, Loader, Nature, limits};
use dscc_emitters::{MANIFEST, files_in_manifest};

pub struct Disk;

impl Loader for Disk {
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let found = fs::metadata(path)?;
        if !found.is_file() && !found.is_dir() {
            return Err(io::Error::other("it is a pipe or a device, not a file"));
        }
        self.read_argument(path)
    }

    fn read_argument(&self, path: &Path) -> io::Result<Vec<u8>> {
        let too_large = || {
            let limit = limits::FILE_BYTES >> 20;
            io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than the limit of {limit} MiB"))
        };
        let file = fs::File::open(path)?;
        let size = file.metadata()?.len();
        if size > limits::FILE_BYTES as u64 {
            return Err(too_large());
        }
        let mut bytes = Vec::with_capacity(size as usize);
        // A pipe or a device has no size to go by.
        file.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<FolderEntry>> {
        let entry = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let name = entry.file_name().into_string();
            let name = name.map_err(|name| io::Error::other(format!("the name {name:?} is not UTF-8")))?;
            let kind = match entry.file_type()? {
                kind if kind.is_file() => EntryKind::File,
                kind if kind.is_dir() => EntryKind::Folder,
                _ => EntryKind::Other,
            };
            Ok(FolderEntry { name, kind })
        };
        fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })?
            .map(entry)
            .collect()
    }

    fn nature(&self, path: &Path) -> Nature {
        let Ok(found) = fs::metadata(path) else { return Nature::Ordinary };
        if found.is_dir() {
            let is_output = self.read(&path.join(MANIFEST)).is_ok_and(|it| files_in_manifest(&it).is_some());
            return if is_output { Nature::BuildOutput } else { Nature::Ordinary };
        }
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::mode(&found) & 0o100 != 0 {
            return Nature::Executable;
        }
        Nature::Ordinary
    }
}
