//! The initramfs has its own copy of modprobe.d, by which it loads the modules that it holds.

use std::time::Duration;

use dscc_host::{Machine, Program, Result, Writer};

use super::kernel_release;
use crate::types::kernel_module::module_name;

const TIMEOUT: Duration = Duration::from_secs(1800);

/// The running kernel's image, with the programs that list and rebuild it.
fn image(machine: &Machine) -> Result<Option<(String, &'static str, [String; 4])>> {
    let release = kernel_release();
    let tools = [
        ("lsinitramfs", ["update-initramfs", "-u", "-k", "all"]),
        ("lsinitrd", ["dracut", "--force", "--regenerate-all", "--quiet"]),
    ];
    let Some((lister, rebuild)) =
        tools.into_iter().find(|(_, [name, ..])| machine.find_program(name).is_some())
    else {
        return Ok(None);
    };
    for path in [
        format!("/boot/initrd.img-{release}"),
        format!("/boot/initramfs-{release}.img"),
        format!("/boot/initrd-{release}"),
    ] {
        if machine.exists(&path)? {
            return Ok(Some((path, lister, rebuild.map(String::from))));
        }
    }
    Ok(None)
}

/// The image, if it holds the module and is older than `file`.
pub(super) fn outdated(machine: &Machine, module: &str, file: &str) -> Result<Option<String>> {
    let Some((path, lister, _)) = image(machine)? else { return Ok(None) };
    let time = |path: &str| -> Result<_> {
        Ok(machine.stat(path)?.map(|found| (found.modified, found.modified_nanoseconds)))
    };
    if time(&path)? >= time(file)? {
        return Ok(None);
    }
    let listed =
        machine.cached(&path, || machine.ask(Program::new(lister).arg(&path).timeout(TIMEOUT))?.checked())?;
    let mut names = listed.stdout.lines().filter_map(|line| line.rsplit('/').next()?.split_once(".ko"));
    Ok(names.any(|(name, _)| module_name(name) == module).then_some(path))
}

pub(super) fn rebuild_if_outdated(writer: &Writer, module: &str, file: &str) -> Result<()> {
    if let (Some(_), Some((_, _, rebuild))) = (outdated(writer, module, file)?, image(writer)?) {
        writer.run(Program::from_words(&rebuild).timeout(TIMEOUT))?.checked()?;
    }
    Ok(())
}
