//! Seeing a change before it ships: `dscc facts`, `render`, `diff` and `check --facts`.
//!
//! `answers` stands in for a machine, and `finish` works a configuration out with it. `listing` words the result,
//! `comparison` compares two listings, and `print` shows either. Only `gather` looks at this machine.

mod answers;
mod check;
mod comparison;
mod facts_file;
mod finish;
mod gather;
mod listing;
mod print;
mod subject;
mod wording;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use dscc_model::Configuration;

use self::answers::Answers;
pub use self::check::MachineArgs;
pub use self::comparison::{Change, Comparison};
use self::facts_file::Facts;
use self::finish::Finished;
use self::listing::Listing;
use self::subject::Subject;
use crate::project::ParameterArgs;
use crate::{Exit, local, output};

const AZURE_LEFT_OUT: &str =
    "\nThe Azure blocks were not compared, since a `param` that they need has no value.\n";

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print this machine's values for the facts that a project uses, as JSON
    ///
    /// Save the output in a file, and give that file to `check`, `render` or `diff` with --facts. They can then try the
    /// project for this machine without running on it.
    Facts(FactsArgs),
    /// Print each resource with the values that a machine would get
    Render(RenderArgs),
    /// Compare two projects or packages, resource by resource
    ///
    /// It exits with 0 if they describe the same thing, and with 3 if they differ.
    Diff(DiffArgs),
}

#[derive(Debug, clap::Args)]
pub struct FactsArgs {
    /// A .dsc file, a folder that holds main.dsc, or a built package
    #[arg(default_value = ".", value_name = "PATH|ZIP")]
    path: PathBuf,

    #[command(flatten)]
    choice: Choice,
}

#[derive(Debug, clap::Args)]
pub struct RenderArgs {
    /// A .dsc file, a folder that holds main.dsc, or a built package
    #[arg(default_value = ".", value_name = "PATH|ZIP")]
    path: PathBuf,

    /// A machine's facts, which `dscc facts` has saved. Without them, a value that needs a fact is shown as an
    /// expression
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,

    #[command(flatten)]
    choice: Choice,

    /// How to print the resources
    #[arg(long, value_enum, default_value_t)]
    format: output::Format,
}

#[derive(Debug, clap::Args)]
pub struct DiffArgs {
    /// The project or package as it was
    old: PathBuf,

    /// The project or package as it will be
    new: PathBuf,

    /// Compare what the machine with these facts would get
    #[arg(long, value_name = "FILE")]
    facts: Option<PathBuf>,

    #[command(flatten)]
    choice: Choice,

    /// How to print the differences
    #[arg(long, value_enum, default_value = "text")]
    format: DiffFormat,
}

#[derive(Debug, clap::Args)]
struct Choice {
    /// Use only this one of the project's configurations
    #[arg(long, value_name = "NAME")]
    configuration: Option<String>,

    #[command(flatten)]
    parameters: ParameterArgs,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum DiffFormat {
    Text,
    Markdown,
    Json,
}

pub fn run(command: Command) -> Result<Exit> {
    match command {
        Command::Facts(args) => facts(&args),
        Command::Render(args) => render(&args),
        Command::Diff(args) => diff(&args),
    }
}

fn facts(args: &FactsArgs) -> Result<Exit> {
    let [subject] = Subject::open([&args.path], &args.choice.parameters)?;
    let facts = gather::of_this_machine(&subject, args.choice.configuration.as_deref())?;
    output::json(&facts.to_json())?;
    Ok(Exit::Done)
}

fn render(args: &RenderArgs) -> Result<Exit> {
    let facts = args.facts.as_deref().map(Facts::read).transpose()?;
    let [mut subject] = Subject::open([&args.path], &args.choice.parameters)?;
    let configuration = local::choose(&subject.project.configurations, args.choice.configuration.as_deref())?;
    if let Some(facts) = &facts {
        facts.require_platform_of(configuration)?;
    }
    let answers = Answers { facts: facts.as_ref(), parameters: subject.parameter_values(configuration) };
    let finished = Finished::of(configuration, &answers);
    match args.format {
        output::Format::Text => output::styled(&print::listing(&Listing::of_finished(&finished)))?,
        output::Format::Json => output::json(&print::finished_as_json(&finished))?,
    }
    check::report(&finished, &check::whose(facts.as_ref()), &mut subject.compilation);
    output::diagnostics(&subject.compilation);
    Ok(if subject.compilation.has_errors() { Exit::Failed } else { Exit::Done })
}

fn diff(args: &DiffArgs) -> Result<Exit> {
    let facts = args.facts.as_deref().map(Facts::read).transpose()?;
    let [mut old, mut new] = Subject::open([&args.old, &args.new], &args.choice.parameters)?;
    let (mut wanted, mut is_narrowed) =
        (args.choice.configuration.clone(), args.choice.configuration.is_some());
    // A package is compared with its own configuration, not with all of a project's.
    if old.is_package != new.is_package && !is_narrowed {
        let (package, project) = if old.is_package { (&old, &new) } else { (&new, &old) };
        let name = &package.project.configurations[0].name;
        if project.project.configurations.iter().any(|it| it.name == *name) {
            (wanted, is_narrowed) = (Some(name.clone()), true);
        }
    }
    let is_compared = |configuration: &Configuration| {
        wanted.as_ref().is_none_or(|name| configuration.name == *name)
            && facts.as_ref().is_none_or(|facts| facts.platform == configuration.platform)
    };
    let all = old.project.configurations.iter().chain(&new.project.configurations);
    ensure!(
        all.clone().any(is_compared),
        "neither version has a configuration to compare{}{}",
        wanted.iter().map(|name| format!(" that is called `{name}`")).collect::<String>(),
        facts.iter().map(|facts| format!(" for {}", facts.platform)).collect::<String>(),
    );
    let is_finished = facts.is_some() || old.has_given_values() || new.has_given_values();
    let list = |subject: &mut Subject| {
        let mut listings = Vec::new();
        for configuration in subject.project.configurations.iter().filter(|it| is_compared(it)) {
            if !is_finished {
                listings.push(Listing::of_configuration(configuration));
                continue;
            }
            let answers =
                Answers { facts: facts.as_ref(), parameters: subject.parameter_values(configuration) };
            let finished = Finished::of(configuration, &answers);
            check::report(&finished, &check::whose(facts.as_ref()), &mut subject.compilation);
            listings.push(Listing::of_finished(&finished).with_declarations(configuration));
        }
        listings
    };
    let mut comparisons = Comparison::of_all(list(&mut old), list(&mut new));
    let wants_azure = !old.is_package && !new.is_package && !is_narrowed && facts.is_none();
    let lacks_azure = wants_azure && (old.compilation.is_azure_left_out || new.compilation.is_azure_left_out);
    if wants_azure && !lacks_azure {
        comparisons.push(Comparison::of(Listing::of_azure(&old.project), Listing::of_azure(&new.project)));
    }
    comparisons.retain(|comparison| !comparison.changes.is_empty());
    // It is part of the result, since a reviewer may see nothing else.
    let caveat = if lacks_azure { AZURE_LEFT_OUT } else { "" };
    match args.format {
        DiffFormat::Text => output::styled(&(print::comparisons(&comparisons) + caveat))?,
        DiffFormat::Markdown => output::data((print::markdown(&comparisons) + caveat).as_bytes())?,
        DiffFormat::Json => {
            output::json(&serde_json::json!({ "differences": comparisons, "azure_left_out": lacks_azure }))?;
        }
    }
    // The old one's errors stop nothing, since the new one may be there to mend them.
    output::diagnostics(&new.compilation);
    Ok(match (new.compilation.has_errors(), comparisons.is_empty()) {
        (true, _) => Exit::Failed,
        (false, true) => Exit::Done,
        (false, false) => Exit::Drift,
    })
}
