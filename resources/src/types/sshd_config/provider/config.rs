//! sshd's configuration, with its includes, in the order that sshd reads it.

use std::collections::HashMap;
use std::rc::Rc;

use dscc_host::{Error, Machine, Result};
use dscc_model::edits::Lines;

use crate::linux::view::View;
use crate::types::sshd_config::{Condition, Directive, Keyword, MAIN_FILE, Syntax, split_arguments};

/// Where SUSE keeps the main file until there is one in /etc.
const VENDOR_FILE: &str = "/usr/etc/ssh/sshd_config";
/// sshd's own limit.
const DEEPEST_INCLUDE: usize = 16;
const MOST_FILES: usize = 10_000;

/// A file, each time that it is read. The main file is the first.
pub(crate) struct Source {
    pub path: String,
    pub lines: Rc<Lines>,
    /// The sources that each `Include` line brings in.
    pub includes: Vec<(usize, Vec<usize>)>,
}

/// A line that sets a keyword.
pub(crate) struct KeywordLine {
    pub source: usize,
    pub line: usize,
    /// The line of the main file that is this one, or that includes it.
    pub main_line: usize,
    /// Canonical, unless sshd would refuse it.
    pub value: String,
    /// `None` outside any `Match` block.
    pub condition: Option<Rc<Condition>>,
}

pub(crate) struct Block {
    pub source: usize,
    pub line: usize,
    pub condition: Rc<Condition>,
}

#[derive(Default)]
pub(crate) struct Config {
    pub sources: Vec<Source>,
    pub blocks: Vec<Block>,
    /// The folders in which an `Include` looks for whatever files there are.
    pub folders: Vec<String>,
    entries: HashMap<&'static str, Vec<KeywordLine>>,
}

impl Config {
    /// Read once, until the next write.
    pub fn current(machine: &Machine) -> Result<Rc<Self>> {
        machine.cached("", || Self::read(View::current(machine)))
    }

    pub fn read(view: View) -> Result<Self> {
        let uses_vendor = view.lines(MAIN_FILE)?.is_none() && view.machine.exists(VENDOR_FILE)?;
        let mut config = Self::default();
        config.add(view, if uses_vendor { VENDOR_FILE } else { MAIN_FILE }, None, None, 0)?;
        Ok(config)
    }

    fn add(
        &mut self,
        view: View,
        path: &str,
        outer: Option<&Rc<Condition>>,
        main_line: Option<usize>,
        depth: usize,
    ) -> Result<usize> {
        if depth > DEEPEST_INCLUDE || self.sources.len() > MOST_FILES {
            return Err(Error::new(format!("sshd's files include each other without end, at {path}")));
        }
        let lines = view
            .lines(path)?
            .ok_or_else(|| Error::new(format!("sshd needs {path}, which does not exist")))?;
        let source = self.sources.len();
        self.sources.push(Source { path: path.into(), lines: lines.clone(), includes: Vec::new() });
        let mut condition = outer.cloned();
        for (line, text) in lines.iter() {
            let Some(directive) = Directive::parse(&text) else { continue };
            let main_line = main_line.unwrap_or(line);
            let wrong = |why: &str| Error::new(format!("{path} line {} is not understood: {why}", line + 1));
            if directive.is("Match") {
                let own = Condition::parse(directive.arguments).map_err(|why| wrong(&why))?;
                let whole = Rc::new(outer.map_or_else(|| own.clone(), |outer| outer.and(&own)));
                self.blocks.push(Block { source, line, condition: whole.clone() });
                condition = Some(whole);
            } else if directive.is("Include") {
                let mut included = Vec::new();
                for pattern in
                    split_arguments(directive.arguments).ok_or_else(|| wrong("a quote is not closed"))?
                {
                    let folder = if pattern.starts_with('/') { "" } else { "/etc/ssh/" };
                    let pattern = format!("{folder}{pattern}");
                    let files = view.glob(&pattern)?;
                    if files != [pattern.as_str()] {
                        self.folders
                            .extend(view.machine.glob(pattern.rsplit_once('/').unwrap_or_default().0)?);
                    }
                    for file in files {
                        included.push(self.add(
                            view,
                            &file,
                            condition.as_ref(),
                            Some(main_line),
                            depth + 1,
                        )?);
                    }
                }
                self.sources[source].includes.push((line, included));
            } else if let Some(keyword) = Keyword::named(directive.keyword) {
                // sshd refuses such a line, and joined to the rest of a list it would swallow other members.
                if keyword.syntax != Syntax::Command && split_arguments(directive.arguments).is_none() {
                    return Err(wrong("a quote is not closed"));
                }
                let value =
                    keyword.canonical(directive.arguments).unwrap_or_else(|_| directive.arguments.into());
                let entry = KeywordLine { source, line, main_line, value, condition: condition.clone() };
                self.entries.entry(keyword.name).or_default().push(entry);
            }
        }
        Ok(source)
    }

    pub fn entries(&self, keyword: &Keyword) -> &[KeywordLine] {
        self.entries.get(keyword.name).map_or(&[], Vec::as_slice)
    }

    /// "/etc/ssh/sshd_config line 12"
    pub fn place(&self, entry: &KeywordLine) -> String {
        format!("{} line {}", self.sources[entry.source].path, entry.line + 1)
    }

    /// The value for a connection to which the blocks that pass `holds` apply, going by the usual defaults.
    pub fn value(&self, name: &str, holds: impl Fn(&Condition) -> bool) -> String {
        let Some(keyword) = Keyword::named(name) else { return String::new() };
        let winners = winners(keyword, self.entries(keyword).iter(), holds);
        if winners.is_empty() { keyword.default.unwrap_or_default().into() } else { joined(&winners) }
    }

    pub fn global(&self, name: &str) -> String {
        self.value(name, Condition::is_all)
    }
}

/// The entries that decide a keyword for a connection. A block that applies overrides all lines outside blocks,
/// even earlier ones; within either sort, the first line wins unless the keyword adds up.
pub(crate) fn winners<'c>(
    keyword: &Keyword,
    entries: impl Iterator<Item = &'c KeywordLine>,
    holds: impl Fn(&Condition) -> bool,
) -> Vec<&'c KeywordLine> {
    let applying = entries.filter(|entry| entry.condition.as_deref().is_none_or(&holds));
    let (in_blocks, outside): (Vec<_>, Vec<_>) =
        applying.partition(|it| it.condition.is_some() && keyword.in_match);
    let mut winners = if in_blocks.is_empty() { outside } else { in_blocks };
    winners.truncate(if keyword.accumulates() { usize::MAX } else { 1 });
    winners
}

pub(crate) fn joined(entries: &[&KeywordLine]) -> String {
    dscc_model::text::join(entries.iter().map(|entry| &entry.value), " ")
}
