//! The files that grubby keeps on the Red Hat family: an entry for each kernel, `kernelopts`, and the command line
//! of kernels to come. grubby itself is not run, since it splits quoted values and overwrites
//! `GRUB_CMDLINE_LINUX_DEFAULT`.

use dscc_host::{Machine, Program, Result, Writer};

use super::loader::{CommandLine, Role};
use super::menu::Menu;
use super::wish::Wish;
use super::words::{self, Syntax};

pub(super) const NEW_KERNELS_FILE: &str = "/etc/kernel/cmdline";
const VENDORS_FILE: &str = "/usr/lib/kernel/cmdline";
const SHARED: &str = "kernelopts";

pub(super) struct Entry {
    pub path: String,
    options: String,
}

impl Entry {
    fn uses_shared(&self) -> bool {
        words::split(&self.options, Syntax::Grub)
            .iter()
            .any(|word| words::variable(&word.text) == Some(SHARED))
    }
}

fn options_in(line: &str) -> Option<&str> {
    line.strip_prefix("options").filter(|rest| rest.starts_with([' ', '\t'])).map(str::trim)
}

/// The rescue entry, whose version is 0, comes last.
pub(super) fn read(machine: &Machine) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for path in machine.glob("/boot/loader/entries/*.conf")?.into_iter().rev() {
        let text = machine.read_text(&path)?.unwrap_or_default();
        let options: Vec<_> = text.lines().filter_map(options_in).collect();
        if text.lines().any(|line| line.starts_with("linux")) {
            let options = if options.is_empty() { format!("${SHARED}") } else { options.join(" ") };
            entries.push(Entry { path, options });
        }
    }
    Ok(entries)
}

fn for_new_kernels(machine: &Machine) -> Result<Option<(&'static str, String)>> {
    for path in [NEW_KERNELS_FILE, VENDORS_FILE] {
        if let Some(text) = machine.read_text(path)? {
            return Ok(Some((path, text)));
        }
    }
    Ok(None)
}

pub(super) fn command_lines(machine: &Machine, menu: &Menu) -> Result<Vec<CommandLine>> {
    let line = |role, origin: &str, text: &str| CommandLine {
        role,
        origin: origin.into(),
        words: words::expand(text, &menu.variables),
    };
    let mut lines: Vec<_> =
        read(machine)?.iter().map(|it| line(Role::Entry, &it.path, &it.options)).collect();
    lines.extend(for_new_kernels(machine)?.map(|(path, text)| line(Role::NewKernels, path, &text)));
    Ok(lines)
}

/// `line`, changed if need be so that it passes.
fn passing(line: &str, menu: &Menu, wish: &Wish) -> Result<String> {
    let passes = |line: &str| wish.passes(&words::expand(line, &menu.variables));
    if passes(line)? {
        return Ok(line.into());
    }
    let corrected = wish.correct(line, Syntax::Grub)?;
    Ok(if wish.is_absent || passes(&corrected)? { corrected } else { wish.append(&corrected, Syntax::Grub) })
}

pub(super) fn correct_shared(writer: &Writer, menu: &Menu, wish: &Wish) -> Result<()> {
    let Some(old) = menu.variables.get(SHARED) else { return Ok(()) };
    let new = passing(old, menu, wish)?;
    if new != *old && read(writer)?.iter().any(Entry::uses_shared) {
        let arguments = [menu.environment_file(), "set".into(), format!("{SHARED}={new}")];
        writer.run(Program::new("grub2-editenv").args(arguments))?.checked()?;
    }
    Ok(())
}

pub(super) fn correct(writer: &Writer, menu: &Menu, wish: &Wish) -> Result<()> {
    let mut template = None;
    for entry in read(writer)? {
        let options = passing(&entry.options, menu, wish)?;
        if options != entry.options
            && let Some(text) = super::edited(writer, &entry.path, |text| {
                *text = with_options(text, &options);
                Ok(())
            })?
        {
            writer.write(&entry.path, text.as_bytes())?;
        }
        if template.is_none() && !entry.uses_shared() {
            template = Some(format!("{options}\n"));
        }
    }
    // Without this file, a kernel that is installed before the reboot would copy the running one's arguments.
    let old = for_new_kernels(writer)?.map(|(_, text)| text);
    let new = old.as_ref().map(|text| passing(text, menu, wish)).transpose()?.or(template);
    match new {
        Some(new) if Some(&new) != old.as_ref() => writer.write(NEW_KERNELS_FILE, new.as_bytes()),
        _ => Ok(()),
    }
}

/// Several `options` lines add up, so they become one.
fn with_options(text: &str, options: &str) -> String {
    let mut new = Some(format!("options {options}\n"));
    let rewrite = |line: &str| match options_in(line) {
        Some(_) => new.take().unwrap_or_default(),
        None => line.to_owned(),
    };
    text.split_inclusive('\n').map(rewrite).collect()
}
