//! `dscc machines`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anstyle::Style;
use anyhow::{Context, Result};
use dscc_azure::inventory::{Host, Inventory, Need, Selection, Surveyed, survey, survey_azure};
use dscc_azure::{Client, block_on};
use dscc_model::text::count;

use super::text::Text;
use super::{azure_of, spinner};
use crate::Exit;
use crate::output::{self, BAD, BOLD, DIM, Format, GOOD, WARNING};
use crate::project::ProjectArgs;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// Read the machines from saved `az vm list` output instead of Azure. You can repeat this option
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
    /// How to print the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(serde::Serialize)]
struct Report<'a> {
    machines: &'a [Surveyed],
}

pub fn run(arguments: &Args) -> Result<Exit> {
    let built = arguments.project.build()?;
    let (azure, bindings) = (azure_of(&built)?, &built.desired.bindings);
    let machines = if arguments.from.is_empty() {
        let _spinner = spinner("Reading Azure");
        block_on(async { survey_azure(&Client::connect(azure.cloud).await?, azure, bindings).await })?
    } else {
        let mut hosts = Vec::new();
        for path in &arguments.from {
            hosts.extend(read_saved(path).with_context(|| format!("cannot read {}", path.display()))?);
        }
        survey(&Inventory::of(hosts), azure, bindings, None)
    };
    match arguments.format {
        Format::Text => output::styled(&draw(&machines))?,
        Format::Json => output::json(&Report { machines: &machines })?,
    }
    Ok(Exit::Done)
}

fn read_saved(path: &Path) -> Result<Vec<Host>> {
    Ok(Inventory::parse_saved(&dscc_model::text::decode(&std::fs::read(path)?)?)?)
}

fn draw(machines: &[Surveyed]) -> String {
    let mut text = Text::default();
    machines.iter().for_each(|machine| draw_machine(&mut text, machine));

    let selected = || machines.iter().filter(|machine| machine.selected);
    let lacked: BTreeSet<Need> = selected().flat_map(|machine| &machine.readiness.lacks).copied().collect();
    text.section(
        "To supply what selected machines lack",
        lacked.iter().map(|need| format!("{need}: {}", need.remedy())),
    );
    text.gap();
    let unready = selected().filter(|machine| !machine.readiness.lacks.is_empty()).count();
    let total = count(machines.len(), "machine");
    text.line(
        0,
        BOLD,
        format_args!("{total} in scope: {} selected, {unready} of them not ready.", selected().count()),
    );
    text.finish()
}

fn draw_machine(text: &mut Text, machine: &Surveyed) {
    let group = machine.id.resource_group().unwrap_or_default();
    text.line(0, BOLD, format_args!("{} ({} in {group})", machine.name, machine.kind.replace('_', " ")));
    for standing in &machine.assignments {
        let (verdict, style) = match standing.verdict {
            Selection::Selected => ("selected", GOOD),
            Selection::Exempt => ("exempt", Style::new()),
            Selection::NotSelected => ("not selected", DIM),
            Selection::Unknown => ("unknown", WARNING),
        };
        let reason = standing.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        text.line(2, style, format_args!("{}: {verdict}{reason}", standing.assignment));
    }
    // Only selected machines are given access, so it is nothing that the others lack.
    let matters = |need: &&Need| machine.selected || **need != Need::Access;
    for (label, style, needs) in [
        ("lacks", BAD, &machine.readiness.lacks),
        ("unknown whether it has", WARNING, &machine.readiness.unknown),
    ] {
        let needs: Vec<String> = needs.iter().filter(matters).map(Need::to_string).collect();
        if !needs.is_empty() {
            text.line(2, style, format_args!("{label} {}", needs.join(", ")));
        }
    }
}
