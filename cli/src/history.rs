//! `dscc history`: what dscc has changed on this machine.

use std::collections::BTreeSet;
use std::time::Duration;

use anstyle::Style;
use anyhow::Result;
use dscc_azure::fleet::status::Moment;
use dscc_host::history::{self, Change, Effect};
use dscc_host::{Store, unix_seconds};
use dscc_model::{scalars, text};
use serde_json::json;

use crate::Exit;
use crate::deploy::text::Text;
use crate::output::{self, BAD, Format, GOOD, WARNING};

const FORMAT: u32 = 1;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// List only the changes that this configuration made
    #[arg(long, value_name = "NAME")]
    configuration: Option<String>,

    /// List only the changes that were made within this time, such as 24h
    #[arg(long, value_name = "DURATION", value_parser = scalars::duration)]
    since: Option<Duration>,

    /// How to print the list
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let store = Store::from_environment()?;
    let history::History { mut changes, unreadable } = history::read(&store)?;
    let folder = store.path("history");
    if unreadable > 0 {
        let lines = text::count(unreadable, "line");
        output::warning(format_args!(
            "left out {lines} of {}: damaged, or from a newer dscc",
            folder.display()
        ));
    }
    let recorded = changes.len();
    let names: BTreeSet<_> = changes.iter().map(|change| change.configuration.clone()).collect();
    let start = args.since.map_or(0, |since| unix_seconds().saturating_sub(since.as_secs()));
    changes.retain(|change| {
        change.time >= start && args.configuration.as_ref().is_none_or(|name| *name == change.configuration)
    });
    match args.format {
        Format::Text => output::styled(&as_text(&changes))?,
        Format::Json => {
            let changes: Vec<_> = changes.iter().map(as_json).collect();
            output::json(&json!({ "format": FORMAT, "changes": changes }))?
        }
    }
    if recorded == 0 {
        let advice = if dscc_host::is_root() { "" } else { " Root's history needs sudo." };
        output::note(format_args!("No change is recorded in {}.{advice}", folder.display()));
    } else if changes.is_empty() {
        let (recorded, names) = (text::count(recorded, "change"), text::join(&names, ", "));
        let names = output::printable(&names);
        output::note(format_args!(
            "Of {recorded} on record, none matches. The record has changes by {names}."
        ));
    }
    Ok(Exit::Done)
}

fn as_text(changes: &[Change]) -> String {
    let mut text = Text::default();
    for Change { time, configuration, version, id, kind, effect, by_agent, reasons, .. } in changes {
        let style = match effect {
            Effect::Corrected => GOOD,
            Effect::Changed => WARNING,
            Effect::Failed => BAD,
        };
        let (time, effect, by) =
            (Moment(*time), effect.word(), if *by_agent { ", by the agent" } else { "" });
        text.line(0, style, format_args!("{time}  {effect:9}  {kind} {id} ({configuration} {version}{by})"));
        reasons.iter().for_each(|reason| text.line(4, Style::new(), reason));
    }
    text.finish()
}

fn as_json(change: &Change) -> serde_json::Value {
    let Change { time, configuration, version, id, kind, controls, effect, by_agent, reasons } = change;
    json!({
        "time": Moment(*time),
        "configuration": configuration,
        "version": version,
        "id": id,
        "type": kind,
        "controls": controls,
        "effect": effect.word(),
        "by_agent": by_agent,
        "reasons": reasons,
    })
}
