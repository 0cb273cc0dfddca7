//! `/etc/default/grub` and its drop-ins, from which each new menu is made.

use std::collections::HashMap;
use std::ops::Range;

use dscc_host::writer::{Content, Replacement};
use dscc_host::{Error, Machine, Program, Result, Writer};

use super::super::DEFAULTS_FILE;
use super::loader::{CommandLine, Role};
use super::wish::Wish;
use super::words::{Syntax, expand};
use crate::types::setting::shell::Word;

const FOR_ALL: &str = "GRUB_CMDLINE_LINUX";
const FOR_NORMAL: &str = "GRUB_CMDLINE_LINUX_DEFAULT";
/// The files are scripts, so only a shell can tell what they give. This reads them as grub-mkconfig does.
const READER: &str = r#"unset GRUB_CMDLINE_LINUX GRUB_CMDLINE_LINUX_DEFAULT GRUB_DISABLE_RECOVERY
sysconfdir=/etc
for dscc_file do
  if [ -e "$dscc_file" ]; then . "$dscc_file" >/dev/null; fi
  printf '%s\0' "$GRUB_CMDLINE_LINUX" "$GRUB_CMDLINE_LINUX_DEFAULT" "$GRUB_DISABLE_RECOVERY"
done"#;

/// The variables, once this file and those before it have been read.
pub(super) struct Step {
    pub path: String,
    for_all: Vec<String>,
    for_normal: Vec<String>,
    has_recovery: bool,
}

impl Step {
    fn normal_boot(&self) -> Vec<String> {
        [&self.for_all[..], &self.for_normal].concat()
    }
}

pub(super) fn read(machine: &Machine, generator: &str) -> Result<Vec<Step>> {
    let mut paths = vec![DEFAULTS_FILE.to_owned()];
    // Red Hat's reads no drop-ins.
    if machine.read_text(generator)?.is_some_and(|script| script.contains("default/grub.d")) {
        paths.extend(machine.glob("/etc/default/grub.d/*.cfg")?);
    }
    for path in &paths {
        if machine.read_text(path)?.is_some_and(|text| text.contains("\r\n") || text.starts_with('\u{feff}'))
        {
            return Err(Error::new(format!(
                "{path} has Windows line ends or a byte order mark, which a shell misreads"
            )));
        }
    }
    let reader = Program::new("sh").args(["-ec", READER, "sh"]).args(&paths);
    let printed = machine.ask(reader.called("the shell that read GRUB's defaults"))?.checked()?.stdout;
    let values: Vec<_> = printed.split_terminator('\0').collect();
    if let Some(path) = paths.get(values.len() / 3) {
        return Err(Error::new(format!("{path} ends the shell that reads it")));
    }
    let step = |(path, values): (String, &[&str])| Step {
        path,
        for_all: expand(values[0], &HashMap::new()),
        for_normal: expand(values[1], &HashMap::new()),
        has_recovery: values[2] != "true",
    };
    Ok(paths.into_iter().zip(values.chunks_exact(3)).map(step).collect())
}

/// Those of a normal boot and of a recovery. Each is put down to the last file that changes the wish's argument.
pub(super) fn command_lines(steps: &[Step], wish: &Wish) -> Vec<CommandLine> {
    let Some(last) = steps.last() else { return Vec::new() };
    let line = |role, words: fn(&Step) -> Vec<String>| {
        let differs = |pair: &&[Step]| wish.in_effect(&words(&pair[0])) != wish.in_effect(&words(&pair[1]));
        let origin = steps.windows(2).rfind(differs).map_or(DEFAULTS_FILE, |pair| &pair[1].path);
        CommandLine { role, origin: origin.into(), words: words(last) }
    };
    let mut lines = vec![line(Role::Defaults, Step::normal_boot)];
    if last.has_recovery {
        lines.push(line(Role::RecoveryDefaults, |step| step.for_all.clone()));
    }
    lines
}

pub(super) fn correct(writer: &Writer, generator: &str, wish: &Wish) -> Result<()> {
    let steps = read(writer, generator)?;
    for Step { path, .. } in &steps {
        edit(writer, path, |text| {
            for (_, span, value) in assignments(text).into_iter().rev() {
                let corrected = wish.correct(&value, Syntax::InShell)?;
                if corrected != value {
                    text.replace_range(span, &format!("\"{corrected}\""));
                }
            }
            Ok(())
        })?;
    }
    let mut steps = read(writer, generator)?;
    if wish.is_absent || all_pass(&steps, wish)? {
        return Ok(());
    }
    // The main file gets it, since scanners look there, and so does each drop-in that then loses it.
    for at in 0..steps.len() {
        if !wish.passes(&steps[at].for_all)? {
            edit(writer, &steps[at].path, |text| {
                append(text, wish);
                Ok(())
            })?;
            steps = read(writer, generator)?;
        }
    }
    Ok(())
}

pub(super) fn all_pass(steps: &[Step], wish: &Wish) -> Result<bool> {
    for line in command_lines(steps, wish) {
        if !wish.passes(&line.words)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn append(text: &mut String, wish: &Wish) {
    let last = assignments(text).into_iter().rfind(|(name, ..)| *name == FOR_ALL);
    // One that is indented may depend on a condition, and a later mention may change the variable again.
    let is_final = |span: &Range<usize>| {
        let line_start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
        let mut later = text[span.end..].lines().filter(|line| !line.trim_start().starts_with('#'));
        !text[line_start..].starts_with([' ', '\t'])
            && !later.any(|line| line.replace(FOR_NORMAL, "").contains(FOR_ALL))
    };
    match last {
        Some((_, span, value)) if is_final(&span) => {
            text.replace_range(span, &format!("\"{}\"", wish.append(&value, Syntax::InShell)));
        }
        _ => {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
            }
            *text += &format!("{FOR_ALL}=\"{}\"\n", wish.append(&format!("${FOR_ALL}"), Syntax::InShell));
        }
    }
}

/// For each assignment that starts a line and runs no command: the variable, the place of the value, and the value
/// as it would stand between double quotes.
pub(super) fn assignments(text: &str) -> Vec<(&'static str, Range<usize>, String)> {
    let (mut found, mut line_end, mut taken) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        line_end += line.len();
        let command = line.trim_start().trim_start_matches("export ").trim_start();
        let Some((name, rest)) = command.split_once('=') else { continue };
        let start = line_end - rest.len();
        if let Some(name) = [FOR_ALL, FOR_NORMAL].into_iter().find(|known| *known == name)
            && start >= taken
            && let Some(word) = Word::parse(&text[start..])
        {
            taken = start + word.length;
            if !word.for_double_quotes.contains("$(") && !word.for_double_quotes.contains('`') {
                found.push((name, start..taken, word.for_double_quotes));
            }
        }
    }
    found
}

fn edit(writer: &Writer, path: &str, change: impl FnOnce(&mut String) -> Result<()>) -> Result<()> {
    let how = Replacement { validate: Some(vec!["sh", "-n", "%s"]), ..Replacement::default() };
    match super::edited(writer, path, change)? {
        Some(text) => writer.replace(path, Content::Bytes(text.as_bytes()), &how),
        None => Ok(()),
    }
}
