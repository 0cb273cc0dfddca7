//! MOF, zips, and PowerShell's manifests and classes.

use std::io::{Cursor, Write};

use dscc_package::{Package, modules, read_foreign};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub fn mof(input: &[u8]) {
    show(read_foreign("Case", input, &[]));
}

pub fn zip(input: &[u8]) {
    show(modules::read_nupkg(input));
    if let Some(package) = show(Package::open(input)) {
        package.entries().iter().for_each(|entry| drop(show(package.read(entry.path()))));
    }
}

/// A sound zip of any files, since a changed zip seldom gets past its checksums.
pub fn package(input: &[u8]) {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (path, content) in crate::files(input) {
        if writer.start_file(path, stored).is_ok() {
            writer.write_all(content).unwrap();
        }
    }
    show(Package::open(writer.finish().unwrap().into_inner()));
}

pub fn module(input: &[u8]) {
    show(modules::read_folder(
        crate::files(input).map(|(path, bytes)| (path.into(), bytes.into())).collect(),
    ));
}

fn show<T>(result: Result<T, impl ToString>) -> Option<T> {
    result.map_err(|error| assert!(!error.to_string().is_empty())).ok()
}
