//! What modprobe.d and modules-load.d say about each module.

use std::collections::HashMap;
use std::mem::{replace, take};
use std::rc::Rc;

use dscc_host::{Machine, Result};

use crate::linux::drop_ins::{self, Origin};
use crate::types::kernel_module::module_name;

/// What the files say about one module.
#[derive(Clone, Default)]
pub(super) struct Setup {
    /// All that modprobe.d has about it.
    pub lines: Vec<(Origin, String)>,
    pub install: Option<(Origin, String)>,
    pub denied_by: Vec<Origin>,
    pub parameters: HashMap<String, (Origin, String)>,
    pub has_softdep: bool,
    pub loaded_by: Option<Origin>,
    /// The line by which modprobe takes this name for another module's.
    pub alias: Option<Origin>,
}

impl Setup {
    pub fn of(machine: &Machine, name: &str) -> Result<Self> {
        Ok(Self::all(machine)?.get(name).cloned().unwrap_or_default())
    }

    pub fn all(machine: &Machine) -> Result<Rc<HashMap<String, Self>>> {
        machine.cached("", || {
            let mut all = HashMap::new();
            for path in drop_ins::drop_ins(machine, "modprobe.d")? {
                Self::add_file(&mut all, &path, &machine.read_text(&path)?.unwrap_or_default());
            }
            for (origin, name) in drop_ins::directives_under(machine, "modules-load.d")? {
                all.entry(module_name(&name)).or_default().loaded_by = Some(origin);
            }
            Ok(all)
        })
    }

    /// Adds what the next file of modprobe.d says.
    pub fn add_file(all: &mut HashMap<String, Self>, path: &str, text: &str) {
        for (index, line) in joined_lines(text) {
            // To modprobe, the first half of a Windows line end is part of the name before it.
            let mut words = line.split([' ', '\t']).filter(|word| !word.is_empty());
            if let (Some(command), Some(name)) = (words.next(), words.next())
                && !command.starts_with(['#', ';'])
            {
                let rest: Vec<_> = words.flat_map(str::split_ascii_whitespace).collect();
                let origin = Origin { path: path.into(), index };
                all.entry(module_name(name)).or_default().add(command, &rest, origin);
            }
        }
    }

    fn add(&mut self, command: &str, words: &[&str], origin: Origin) {
        self.lines.push((origin.clone(), format!("{command} {}", words.join(" "))));
        match command {
            "install" if !words.is_empty() => drop(self.install.get_or_insert((origin, words.join(" ")))),
            "softdep" => self.has_softdep = true,
            "alias" => self.alias = Some(origin),
            "blacklist" => self.denied_by.push(origin),
            "options" => {
                for (name, value) in words.iter().map(|word| parameter(word)) {
                    self.parameters.insert(name, (origin.clone(), value.into()));
                }
            }
            _ => {}
        }
    }

    /// The `install` command that does nothing in place of loading it.
    pub fn refused_by(&self) -> Option<&Origin> {
        let (origin, command) = self.install.as_ref()?;
        let program = command.split(" #").next()?.trim_start_matches("/usr").trim_start_matches("/bin/");
        matches!(program, "false" | "true").then_some(origin)
    }

    pub fn is_blocked(&self) -> bool {
        self.refused_by().is_some() && !self.denied_by.is_empty()
    }
}

/// The line that modprobe obeys in place of `line`: an earlier command, or a later value of a parameter.
pub(crate) fn rival_of(machine: &Machine, line: &str) -> Result<Option<Origin>> {
    let [command, name, words @ ..] = &line.split_whitespace().collect::<Vec<_>>()[..] else {
        return Ok(None);
    };
    let setup = Setup::of(machine, &module_name(name))?;
    let rival = match *command {
        "install" | "remove" | "softdep" => {
            let first = setup.lines.iter().find(|(_, text)| text.split(' ').next() == Some(command));
            first.filter(|(_, text)| *text != format!("{command} {}", words.join(" ")))
        }
        "options" => words.iter().find_map(|word| {
            let (parameter, value) = parameter(word);
            setup.parameters.get(&parameter).filter(|(_, last)| last != value)
        }),
        _ => None,
    };
    Ok(rival.map(|(origin, _)| origin.clone()))
}

/// The lines as modprobe reads them, each with the position of its start. A backslash joins a line to the next, even
/// in a comment, and is dropped before any other character.
fn joined_lines(text: &str) -> Vec<(usize, String)> {
    let (mut lines, mut start, mut line, mut is_escaped) = (Vec::new(), 0, String::new(), false);
    let mut index = 0;
    for c in text.chars() {
        index += usize::from(c == '\n');
        match (c, is_escaped) {
            ('\n', false) => lines.push((replace(&mut start, index), take(&mut line))),
            ('\n', true) | ('\\', false) => {}
            _ => line.push(c),
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    lines.push((start, line));
    lines
}

fn parameter(word: &str) -> (String, &str) {
    let (name, value) = word.split_once('=').unwrap_or((word, "1"));
    (module_name(name), value)
}

pub(super) fn is_before(origin: &Origin, own_file: &str) -> bool {
    origin.path.rsplit('/').next() < own_file.rsplit('/').next()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The names are those that kmod 30 lists for this file.
    #[test]
    fn lines_end_where_modprobe_ends_them() {
        let mut all = HashMap::new();
        Setup::add_file(&mut all, "1", "install a /bin/true \\\n");
        let text = "blacklist b\n# note \\\nblacklist c\ninstall d /bin/true \\\n\nblacklist e\nblacklist f\r\n\
            black\\\nlist g\nblacklist h\\i\n  blacklist j # k\noptions l m=1 \\ \nblacklist n";
        Setup::add_file(&mut all, "2", text);
        let mut denied: Vec<_> = all
            .iter()
            .filter_map(|(name, setup)| Some((&**name, setup.denied_by.first()?.index + 1)))
            .collect();
        denied.sort_unstable();
        assert_eq!(denied, [("b", 1), ("e", 6), ("f\r", 7), ("g", 8), ("hi", 10), ("j", 11), ("n", 13)]);
        assert!(all["a"].refused_by().is_some() && all["d"].refused_by().is_some());
    }
}
