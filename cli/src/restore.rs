//! `dscc restore`: the earlier versions of a file on this machine.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use dscc_host::machine::FileKind;
use dscc_host::restore::{Restorable, Version};
use dscc_host::{Machine, Store};
use dscc_model::{scalars, text};
use serde_json::json;

use crate::Exit;
use crate::output::{self, Format, printable};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A file, link or folder that dscc has replaced, removed or purged
    file: PathBuf,

    /// List its versions, and change nothing
    #[arg(long, conflicts_with = "version")]
    list: bool,

    /// The version to put back, by its number in --list. By default it is the one from before the last run that changed
    /// the file
    #[arg(long, value_name = "NUMBER")]
    version: Option<NonZeroUsize>,

    /// How to print the list
    #[arg(long, value_enum, default_value = "text", requires = "list")]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::from_environment()?;
    let path = std::path::absolute(&args.file).context("cannot find the current folder")?;
    ensure!(path.parent().is_some(), "name a file or a folder below {}", path.display());
    let file = Restorable::find(store.clone(), path.to_str().context("the file's name is not UTF-8")?)?;
    let name = printable(&file.path);
    if file.versions.is_empty() {
        let advice = if Machine::default().is_root() { "" } else { "; root's backups need sudo" };
        bail!("there is no backup of {name} in {}{advice}", store.path("backups").display());
    }
    if args.list {
        match args.format {
            Format::Text => output::data(as_text(&file).as_bytes())?,
            Format::Json => output::json(&as_json(&file))?,
        }
        return Ok(Exit::Done);
    }
    let index = args.version.map(|number| number.get() - 1).or(file.before_last_run()).unwrap_or_default();
    let Some(version) = file.versions.get(index) else {
        bail!("{name} has only {}; see them with --list", text::count(file.versions.len(), "version"));
    };
    let restored = file.restore(version)?;
    restored.unsaved.iter().for_each(|sentence| output::warning(printable(sentence)));
    let which = format!("version {}, which was replaced at {}", index + 1, time(version));
    if restored.changed == 0 {
        output::note(match version.label.kind {
            FileKind::Directory => {
                format!(
                    "Nothing is missing from {name}, compared with {which}. To put back a file that has changed, name it."
                )
            }
            _ => format!("{name} is already {which}."),
        });
        return Ok(Exit::Done);
    }
    output::note(format_args!("Restored {name} to {which}."));
    if version.label.attributes.mode.is_none() {
        output::note(
            "That backup has no owner or mode, so the file keeps its own. A missing one is made private.",
        );
    }
    output::note("No service was restarted. A configuration that still manages it will change it again.");
    Ok(Exit::Done)
}

fn as_text(file: &Restorable) -> String {
    let machine = Machine::default();
    let mut out =
        format!("{:>7}  {:20}  {:9}  {:>10}  {:4}  OWNER\n", "VERSION", "REPLACED", "KIND", "BYTES", "MODE");
    for (index, version) in file.versions.iter().enumerate() {
        let attributes = version.label.attributes;
        let mode = attributes.mode.map_or("-".into(), scalars::mode_text);
        let owner = match attributes.uid.zip(attributes.gid) {
            Some((uid, gid)) => format!("{}:{}", machine.user_name(uid), machine.group_name(gid)),
            None => "-".into(),
        };
        let remark = if file.before_last_run() == Some(index) {
            "  (before the last run; the default)"
        } else if version.label.is_by_restore {
            "  (before a restore)"
        } else {
            ""
        };
        let (number, time, kind, size) = (index + 1, time(version), version.label.kind.word(), version.size);
        out += &format!(
            "{number:>7}  {time:20}  {kind:9}  {size:>10}  {mode:4}  {}{remark}\n",
            printable(&owner)
        );
    }
    out
}

fn as_json(file: &Restorable) -> serde_json::Value {
    let version = |(index, version): (usize, &Version)| {
        let attributes = version.label.attributes;
        json!({
            "version": index + 1,
            "replaced": time(version),
            "kind": version.label.kind.word(),
            "size": version.size,
            "mode": attributes.mode.map(scalars::mode_text),
            "uid": attributes.uid,
            "gid": attributes.gid,
            "default": file.before_last_run() == Some(index),
            "stored_at": version.stored_at.to_string_lossy(),
        })
    };
    json!({ "path": file.path, "versions": file.versions.iter().enumerate().map(version).collect::<Vec<_>>() })
}

fn time(version: &Version) -> String {
    jiff::Timestamp::from_second(version.saved).unwrap_or_default().to_string()
}
