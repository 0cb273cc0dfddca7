//! `dscc explain`: the reference, and the types of a project and its libraries, in a terminal.

mod declared;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use dscc_compiler::Code;
use dscc_compiler::libraries::{self, Lock, shipped};
use dscc_model::text;

use super::reference::{self, Page};
use crate::disk::Disk;
use crate::{output, project};
use declared::Declared;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A diagnostic code such as E0401, a resource type such as File or ssh.Baseline, or a library such as
    /// ssh-baseline. Leave it out to list them all
    topic: Option<String>,

    /// The project whose types and libraries to look in. By default it is the current folder
    path: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let entry = match &args.path {
        Some(path) => project::entry(path)?,
        None => project::ENTRY.into(),
    };
    let mut page = Page::terminal();
    match args.topic.as_deref() {
        None => list(&entry, &mut page),
        Some(topic) => explain(topic, &entry, &mut page)?,
    }
    // Some of it is the text of a library that someone else wrote.
    let page = page.finish();
    output::data((text::join(page.lines().map(output::printable), "\n") + "\n").as_bytes())
}

fn list(entry: &Path, page: &mut Page) {
    page.heading(1, "Resource types");
    page.table(
        ["Type", "Manages"],
        dscc_resources::all().iter().map(|ty| [ty.name.into(), ty.summary.into()]),
    );
    let project = Declared::in_project(entry);
    if project.names().next().is_some() {
        page.heading(1, "This project's types");
        project.list("", page);
    }
    page.heading(1, "Libraries");
    let row = |name: String| {
        let summary = Declared::in_library(&name, entry).summary();
        [name, summary.split_inclusive(". ").next().unwrap_or_default().trim_end().into()]
    };
    page.table(["Library", "Offers"], library_names(entry).into_iter().map(row));
    page.heading(1, "Diagnostics");
    page.table(["Code", "Meaning"], Code::ALL.iter().map(|code| [code.id().into(), code.title().into()]));
}

/// Those that the project has added, and those that come with dscc.
fn library_names(entry: &Path) -> Vec<String> {
    let lock = Lock::read(&libraries::project_folder(entry, &Disk), &Disk).unwrap_or_default();
    let mut names: Vec<_> = lock.libraries.into_keys().chain(shipped::names().map(Into::into)).collect();
    names.sort();
    names.dedup();
    names
}

fn explain(topic: &str, entry: &Path, page: &mut Page) -> Result<()> {
    if let Some(code) = Code::named(topic) {
        reference::diagnostic(page, code);
        return Ok(());
    }
    // As in the source, a name that the project declares wins over a built-in one.
    let project = Declared::in_project(entry);
    if project.names().any(|name| name == topic) {
        project.explain(topic, page);
        return Ok(());
    }
    let types = dscc_resources::all();
    if let Some(ty) = types.iter().find(|ty| ty.name.eq_ignore_ascii_case(topic)) {
        reference::resource(page, ty);
        return Ok(());
    }

    let (first, libraries) = (topic.split('.').next().unwrap_or_default(), library_names(entry));
    let is_library = libraries.iter().any(|name| name == first);
    let declared =
        if is_library && !project.has_import(first) { Declared::in_library(first, entry) } else { project };
    if declared.has_import(topic) {
        page.heading(1, topic);
        page.prose(&declared.summary_of(topic));
        declared.list(&format!("{topic}."), page);
        page.prose(&format!("`dscc explain {topic}.TYPE` shows a type's properties."));
        return Ok(());
    }
    let is_meant = |name: &&str| {
        name.eq_ignore_ascii_case(topic)
            || name.rsplit('.').next().is_some_and(|last| last.eq_ignore_ascii_case(topic))
    };
    match declared.names().filter(is_meant).collect::<Vec<_>>()[..] {
        [] => {}
        [name] => {
            declared.explain(name, page);
            return Ok(());
        }
        ref several => bail!("`{topic}` could be `{}`", several.join("` or `")),
    }
    declared.show_errors();
    let built_in = types.iter().map(|ty| ty.name).chain(Code::ALL.iter().map(|code| code.id()));
    let topics = declared.names().chain(libraries.iter().map(String::as_str));
    let guess = text::closest(topic, topics.chain(built_in.map(|name| -> &str { name })));
    let guess = guess.map(|close| format!("did you mean `{close}`? ")).unwrap_or_default();
    bail!("`{topic}` is neither a diagnostic code nor a resource type; {guess}`dscc explain` lists them");
}
