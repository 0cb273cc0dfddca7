//! The manual and the examples are tests.
//!
//! A fence's words say what is done with it:
//!
//! - `dsc` compiles as a whole `main.dsc`, and is formatted.
//! - `dsc,error=CODE` is reported with that code.
//! - `dsc,fragment` is left alone.
//! - `LANGUAGE,file=PATH` is a file that later blocks of the page can use.
//! - `console`, on the pages in [`SESSIONS`], is run. A line `...` stands for any lines, and `…` for any text.

use std::fs;
use std::path::{Path, PathBuf};

use dscc_compiler::{Code, Options, Purpose, Severity};
use dscc_testkit::project::Project;
use dscc_testkit::workspace;

use crate::disk::Disk;
use crate::{files_below, program, project};

const SESSIONS: [&str; 3] = ["tutorial.md", "writing-a-resource.md", "secrets.md"];

struct Fence {
    /// Such as `docs/tutorial.md:12`.
    place: String,
    words: Vec<String>,
    text: String,
}

impl Fence {
    fn is(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    fn option(&self, name: &str) -> Option<&str> {
        self.words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }
}

fn pages() -> Vec<PathBuf> {
    let below =
        ["docs", "examples"].into_iter().flat_map(|folder| files_below(&workspace().join(folder), "md"));
    below.chain(Some(workspace().join("README.md")).filter(|readme| readme.exists())).collect()
}

fn fences(page: &Path) -> Vec<Fence> {
    let text = fs::read_to_string(page).unwrap();
    let mut lines = text.lines().zip(1..);
    let mut fences = vec![];
    while let Some((line, number)) = lines.next() {
        let Some((indent, info)) = line.split_once("```").filter(|(indent, _)| indent.trim().is_empty())
        else {
            continue;
        };
        let inside = lines.by_ref().take_while(|(line, _)| line.trim() != "```");
        fences.push(Fence {
            place: format!("{}:{number}", page.strip_prefix(workspace()).unwrap().display()),
            words: info.split(',').map(str::to_owned).collect(),
            text: inside
                .map(|(line, _)| line.strip_prefix(indent).unwrap_or(line).to_owned() + "\n")
                .collect(),
        });
    }
    fences
}

/// What is wrong with a project, if anything. One that needs parameter values is checked without them.
fn complaint(folder: &Project, entry: &Path, expected: Option<&str>) -> Option<String> {
    let ran = folder.outcome(folder.command(&["check"]).arg(entry));
    let reports = |code: &str| ran.stderr.contains(&format!("[{code}]"));
    match expected {
        Some(code) => (!reports(code)).then(|| format!("no {code} in:\n{}", ran.stderr)),
        None if reports(Code::MissingParameter.id()) => {
            let compiled = dscc_compiler::compile(
                entry,
                &Disk,
                &Options { purpose: Purpose::Edit, ..Options::default() },
            );
            compiled
                .diagnostics
                .iter()
                .any(|found| found.severity() == Severity::Error)
                .then(|| compiled.render(false))
        }
        None if ran.stderr.contains("need the Windows engine")
            && ran.stderr.matches("error[").count() == 1 =>
        {
            dscc_testkit::cannot_run(
                "this dscc has no Windows engine; run scripts/install-tools rust-windows",
            );
            None
        }
        None => (ran.exit != 0).then_some(ran.stderr),
    }
}

#[test]
fn every_dsc_block_compiles_or_fails_as_shown() {
    let mut complaints = vec![];
    for page in pages() {
        let folder = project(&[]);
        for fence in fences(&page).iter().filter(|fence| !fence.is("fragment")) {
            let Some(name) = fence.option("file").or(fence.is("dsc").then_some("main.dsc")) else { continue };
            folder.write(name, &fence.text);
            let mut complain = |what: String| complaints.push(format!("{}: {what}", fence.place));
            if name == "main.dsc" {
                complaint(&folder, &folder.path(name), fence.option("error"))
                    .into_iter()
                    .for_each(&mut complain);
            }
            if fence.is("dsc") && fence.option("error").is_none() {
                let formatted =
                    dscc_dsl::format(&fence.text).ok().filter(|formatted| *formatted != fence.text);
                formatted
                    .into_iter()
                    .for_each(|formatted| complain(format!("formatted, it reads\n{formatted}")));
            }
        }
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn every_example_is_formatted_and_compiles() {
    let (folder, examples) = (project(&[]), workspace().join("examples"));
    let check = folder.outcome(folder.command(&["fmt", "--check"]).arg(&examples));
    assert_eq!(check.exit, 0, "run `cargo run -- fmt examples`\n{}{}", check.stdout, check.stderr);
    let entries = files_below(&examples, "dsc").into_iter().filter(|path| path.ends_with("main.dsc"));
    let complaints: Vec<_> = entries.filter_map(|entry| complaint(&folder, &entry, None)).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn the_generated_pages_are_current() {
    let folder = project(&[]);
    folder.run(&["reference", "fresh"]).exits(0);
    let read = |root: &Path| -> Vec<_> {
        let page =
            |path: PathBuf| (path.strip_prefix(root).unwrap().to_owned(), fs::read_to_string(path).unwrap());
        files_below(root, "md").into_iter().map(page).collect()
    };
    let (fresh, kept) = (read(&folder.path("fresh")), read(&workspace().join("docs/reference")));
    let differing = fresh.iter().chain(&kept).filter(|page| !fresh.contains(page) || !kept.contains(page));
    let stale: std::collections::BTreeSet<_> = differing.map(|(name, _)| name).collect();
    assert!(
        stale.is_empty(),
        "run `cargo run -- reference docs/reference`, and delete any page that it does not write: {stale:?}"
    );
}

/// A page without its fenced blocks.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The targets of a page's links, other than web addresses.
fn links(page: &Path) -> Vec<String> {
    let outside_code: String = prose(page).split('`').step_by(2).collect();
    let targets = outside_code.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    targets.filter(|target| !target.contains(':')).map(str::to_owned).collect()
}

/// What a link writes after `#` to reach a heading, by GitHub's rule.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars();
    let kept: String = kept.filter(|sign| sign.is_alphanumeric() || " -_".contains(*sign)).collect();
    kept.to_lowercase().replace(' ', "-")
}

#[test]
fn every_link_between_pages_leads_to_its_file_and_heading() {
    let mut broken = vec![];
    for page in pages() {
        for link in links(&page) {
            let (file, heading) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading =
                || prose(&target).lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            if !(target.exists() && (heading.is_empty() || has_heading())) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_index_lists_every_page() {
    let docs = workspace().join("docs");
    let index = docs.join("README.md");
    let listed: Vec<_> = links(&index).iter().map(|link| docs.join(link)).collect();
    // The pages of the types have an index of their own.
    let mut missing = files_below(&docs, "md");
    missing.retain(|page| {
        *page != index && !listed.contains(page) && !page.starts_with(docs.join("reference/resources"))
    });
    assert!(missing.is_empty(), "add these to docs/README.md: {missing:?}");
}

fn line_matches(pattern: &str, line: &str) -> bool {
    match pattern.split_once('…') {
        None => pattern == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len()).filter_map(|at| line.get(at..)).any(|line| line_matches(rest, line))
        }),
    }
}

fn lines_match(patterns: &[&str], lines: &[&str]) -> bool {
    match (patterns, lines) {
        (["...", rest @ ..], _) => (0..=lines.len()).any(|skipped| lines_match(rest, &lines[skipped..])),
        ([pattern, patterns @ ..], [line, lines @ ..]) => {
            line_matches(pattern, line) && lines_match(patterns, lines)
        }
        _ => patterns.is_empty() && lines.is_empty(),
    }
}

#[cfg(unix)]
#[test]
fn the_commands_in_the_guides_print_what_is_shown() {
    let mut complaints = vec![];
    for page in SESSIONS {
        let (project, machine) = (project(&[]), project(&[]));
        // The guides manage things under /tmp; a test has a /tmp of its own.
        let own_tmp = machine.path("dscc-").display().to_string();
        let moved = |text: &str| text.replace("/tmp/dscc-", &own_tmp);
        for fence in fences(&workspace().join("docs").join(page)) {
            if let Some(name) = fence.option("file") {
                project.write(name, &fence.text);
            }
            let text = format!("\n{}", fence.text);
            for step in text.split("\n$ ").skip(1).filter(|_| fence.is("console")) {
                if let Ok(source) = fs::read_to_string(project.path("main.dsc")) {
                    project.write("main.dsc", moved(&source));
                }
                let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
                let ran = project
                    .outcome(program(&project, "sh").arg("-c").arg(format!("exec 2>&1; {}", moved(command))));
                let printed = ran.stdout.replace(&own_tmp, "/tmp/dscc-");
                let [patterns, lines] =
                    [shown, &printed].map(|text| Vec::from_iter(text.trim_end().lines().map(str::trim_end)));
                if !lines_match(&patterns, &lines) {
                    complaints.push(format!("{}: `{command}` printed\n{printed}", fence.place));
                }
            }
        }
    }
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}
