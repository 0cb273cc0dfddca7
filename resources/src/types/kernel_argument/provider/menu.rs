//! `grub.cfg`, which is what a boot reads.

use std::collections::HashMap;
use std::time::Duration;

use dscc_host::writer::{Attributes, Content, Replacement};
use dscc_host::{Error, Machine, Program, Result, Writer};

use super::guard;
use super::loader::{CommandLine, Role};
use super::words::{self, Syntax, Word};

/// The last is Red Hat's link to a menu on the EFI partition.
const PATHS: [&str; 3] = ["/boot/grub/grub.cfg", "/boot/grub2/grub.cfg", "/etc/grub2-efi.cfg"];
const TIMEOUT: Duration = Duration::from_secs(900);

pub(super) struct Menu {
    pub path: String,
    /// Those of this system's own kernels.
    pub entries: Vec<CommandLine>,
    /// Whether it takes entries from `/boot/loader/entries`.
    pub reads_entry_files: bool,
    pub variables: HashMap<String, String>,
    needs: Needs,
}

/// What a boot from the first entry depends on, besides its arguments.
#[derive(Default)]
struct Needs {
    has_initramfs: bool,
    has_superusers: bool,
    is_unrestricted: bool,
    has_password: bool,
}

impl Needs {
    /// `entries` counts the system's own that have begun before this line.
    fn note(&mut self, words: &[Word], entries: usize) {
        let has = |start: &str| words.iter().any(|word| word.text.starts_with(start));
        match words.first().map_or("", |command| &command.text) {
            "menuentry" if entries == 0 => self.is_unrestricted = has("--unrestricted"),
            "initrd" | "initrd16" | "initrdefi" if entries == 1 => self.has_initramfs = true,
            "password" | "password_pbkdf2" => self.has_password = true,
            _ => self.has_superusers |= has("superusers="),
        }
    }

    fn asks_for_password(&self) -> bool {
        self.has_superusers && !self.is_unrestricted
    }
}

impl Menu {
    /// Leaves out one that only points to another.
    pub fn all(machine: &Machine) -> Result<Vec<Self>> {
        let mut menus: Vec<Self> = Vec::new();
        for path in PATHS {
            let path = machine.real_path(path)?;
            if menus.iter().all(|menu| menu.path != path)
                && let Some(text) = machine.read_text(&path)?
            {
                menus.push(Self::parse(machine, path, &text)?);
            }
        }
        menus.retain(|menu| menu.reads_entry_files || !menu.entries.is_empty());
        Ok(menus)
    }

    pub fn parse(machine: &Machine, path: String, text: &str) -> Result<Self> {
        let mut menu = Self {
            path,
            entries: Vec::new(),
            reads_entry_files: false,
            variables: HashMap::new(),
            needs: Needs::default(),
        };
        let (mut commands, mut is_own, mut role, mut own_entries) = (Vec::new(), true, Role::Menu, 0);
        for (index, line) in text.lines().enumerate() {
            if let Some(script) = line.strip_prefix("### BEGIN ") {
                is_own = script.contains("/10_linux");
            }
            let words = words::split(line, Syntax::Grub);
            menu.needs.note(&words, own_entries);
            match &words[..] {
                [command, image, ..]
                    if is_own && ["linux", "linux16", "linuxefi"].contains(&&*command.text) =>
                {
                    commands.push((index, role, &line[image.span.end..]));
                }
                [command, ..] if command.text == "menuentry" => {
                    own_entries += usize::from(is_own);
                    role = if line.contains("-recovery-") { Role::RecoveryMenu } else { Role::Menu };
                }
                [command, ..] if command.text == "blscfg" => menu.reads_entry_files = true,
                [command, assignment] if command.text == "set" => menu.assign(&assignment.text),
                _ => {}
            }
        }
        for line in machine.read_text(&menu.environment_file())?.unwrap_or_default().lines() {
            menu.assign(line);
        }
        for (index, role, line) in commands {
            let origin = format!("{}:{}", menu.path, index + 1);
            menu.entries.push(CommandLine { role, origin, words: words::expand(line, &menu.variables) });
        }
        Ok(menu)
    }

    fn assign(&mut self, assignment: &str) {
        if let Some((name, value)) = assignment.split_once('=') {
            // Some menus keep the fallback for `kernelopts` under this name.
            let name = if name == "default_kernelopts" { "kernelopts" } else { name };
            self.variables.insert(name.into(), value.into());
        }
    }

    pub fn environment_file(&self) -> String {
        format!("{}/grubenv", self.path.rsplit_once('/').map_or("", |(folder, _)| folder))
    }

    /// The generator only prints the menu here, since it would overwrite the old one in place and unseen.
    pub fn regenerate(&self, writer: &Writer, generator: &str) -> Result<()> {
        let text = writer.run(Program::new(generator).timeout(TIMEOUT))?.checked()?.stdout;
        let new = Self::parse(writer, self.path.clone(), &text)?;
        let stays = |error: Error| error.context(format!("the old {} stays", self.path));
        let (Some(old_entry), Some(new_entry)) = (self.entries.first(), new.entries.first()) else {
            return Err(stays(Error::new("the new one has no kernel")));
        };
        guard::check_boots_alike(writer, &old_entry.words, &new_entry.words).map_err(stays)?;
        if self.needs.has_initramfs && !new.needs.has_initramfs {
            return Err(stays(Error::new("the new one starts a kernel that has no initramfs")));
        }
        if new.needs.asks_for_password() && !self.needs.asks_for_password() {
            return Err(stays(Error::new("the new one would ask for a password at each boot")));
        }
        let gains_password = new.needs.has_password && !self.needs.has_password;
        let attributes = if gains_password { Attributes::mode(0o600) } else { Attributes::default() };
        let checker = if generator.contains("grub2") { "grub2-script-check" } else { "grub-script-check" };
        let how = Replacement { validate: Some(vec![checker, "%s"]), attributes, ..Replacement::default() };
        writer.replace(&self.path, Content::Bytes(text.as_bytes()), &how)
    }
}
