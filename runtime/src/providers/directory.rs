//! `Directory`.

use std::collections::BTreeSet;

use dscc_model::{Value, scalars, text};

use super::file::{judge_content, look, put, test_absent};
use super::purge::{self, Survey};
use crate::findings::Outcome;
use crate::machine::place::Place;
use crate::machine::{FileKind, Metadata};
use crate::writer::staging::{BATCH, Wanted};
use crate::writer::{Attributes, Replacement};
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

pub(super) struct Directory;

impl Provider for Directory {
    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        let path = desired.required("path")?;
        if desired.is_absent() {
            return test_absent(machine, path, findings);
        }
        let Some(folder) = judge_folder(machine, desired, path, "mode", findings)? else { return Ok(()) };
        let own_findings = findings.all.len();
        for subfolder in subfolders(desired, path) {
            judge_folder(machine, desired, &subfolder, "", findings)?;
        }
        for (file, content) in files(desired, path) {
            match look(machine, &file, true)? {
                Some((place, found)) if found.kind == FileKind::File => {
                    judge_content(&file, (&place, &found), bytes(content), false, findings)?;
                    Attributes::judge(machine, desired, "file_mode", (&file, &found), findings)?;
                }
                _ => {
                    findings.plain("source", false, format!("{file} is missing or is not a file"));
                    findings.content_change(&file, || (Vec::new(), bytes(content).to_vec()));
                }
            }
        }
        let Survey { strays, boundaries } = survey(machine, desired, &folder)?;
        for stray in strays {
            findings.plain("purge", false, format!("{} is not in `source`, expected nothing", stray.path()));
        }
        // One line says that a whole tree is right.
        let mut in_tree = findings.all.split_off(own_findings);
        in_tree.retain(|finding| finding.outcome != Outcome::Pass);
        if in_tree.is_empty() && desired.has("source") {
            let files = text::count(files(desired, path).count(), "file");
            findings.plain("source", true, format!("{path} has the {files} of `source`, as expected"));
        }
        findings.all.extend(in_tree);
        for why in boundaries {
            findings.plain("purge", true, format!("{why}, so it is not purged"));
        }
        Ok(())
    }

    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let path = desired.required("path")?;
        if desired.is_absent() {
            return remove(writer, desired, path);
        }
        let mut strays = Vec::new();
        if let Some(folder) = writer.existing(path)?.filter(|(_, found)| found.kind == FileKind::Directory) {
            strays = survey(writer, desired, &folder)?.strays;
        }
        writer.make_folder(path, Attributes::wanted(writer, desired, "mode")?)?;
        strays.into_iter().try_for_each(|stray| writer.remove_tree(&stray))?;
        let attributes = Attributes::wanted(writer, desired, "file_mode")?;
        for subfolder in subfolders(desired, path) {
            writer.make_folder(&subfolder, Attributes { mode: None, ..attributes })?;
        }
        let how = Replacement { attributes, replaces_link: true, ..Replacement::default() };
        for batch in files(desired, path).collect::<Vec<_>>().chunks(BATCH) {
            writer.stage(batch.iter().map(|(path, content)| Wanted { path, content, attributes }));
            let written =
                batch.iter().try_for_each(|(file, content)| put(writer, file, bytes(content), &how));
            writer.staging.clear();
            written?;
        }
        Ok(())
    }
}

fn judge_folder(
    machine: &Machine,
    desired: &Desired,
    path: &str,
    mode: &str,
    findings: &mut Findings,
) -> Result<Option<(Place, Metadata)>> {
    let is = match machine.existing(path)? {
        Some((place, found)) if found.kind == FileKind::Directory => {
            findings.plain("state", true, format!("{path} is a directory, as expected"));
            Attributes::judge(machine, desired, mode, (path, &found), findings)?;
            return Ok(Some((place, found)));
        }
        Some((_, found)) => format!("is a {}", found.kind.word()),
        None => "does not exist".into(),
    };
    findings.plain("state", false, format!("{path} {is}, expected a directory"));
    Ok(None)
}

fn files<'a>(desired: &'a Desired, path: &'a str) -> impl Iterator<Item = (String, &'a Value)> {
    let source = desired.value("source").and_then(Value::as_map).into_iter().flatten();
    source.map(move |(name, content)| (format!("{}/{name}", path.trim_end_matches('/')), content))
}

fn bytes(content: &Value) -> &[u8] {
    content.as_bytes().unwrap_or_default()
}

/// The folders that `source` needs, each after its parent.
fn subfolders(desired: &Desired, path: &str) -> BTreeSet<String> {
    let mut folders = BTreeSet::new();
    for (file, _) in files(desired, path) {
        folders.extend(
            scalars::ancestors(&file).take_while(|folder| folder.len() > path.len()).map(str::to_owned),
        );
    }
    folders
}

fn survey(machine: &Machine, desired: &Desired, folder: &(Place, Metadata)) -> Result<Survey> {
    if desired.flag("purge") == Some(true) {
        purge::survey(machine, desired, folder)
    } else {
        Ok(Survey::default())
    }
}

fn remove(writer: &Writer, desired: &Desired, path: &str) -> Result<()> {
    let Some(folder) = look(writer, path, true)? else { return Ok(()) };
    let (place, found) = &folder;
    if found.kind != FileKind::Directory {
        return Err(Error::new(format!(
            "{path} is a {}, which a Directory does not remove",
            found.kind.word()
        )));
    }
    purge::check_removable(writer, desired, &folder)?;
    if desired.flag("purge") == Some(true) {
        writer.remove_tree(place)
    } else if place.names(found)?.is_empty() {
        writer.remove_empty_folder(place, found)
    } else {
        Err(Error::new(format!(
            "{path} is not empty; set `purge = true` to remove it with all that it holds"
        )))
    }
}
