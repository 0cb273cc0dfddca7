//! The command-line reference, from clap's own description.

use clap::builder::StyledStr;
use clap::{Arg, Command};

use super::Page;

pub fn describe(page: &mut Page) {
    let mut dscc = crate::command();
    dscc.build();
    page.heading(1, "Command line");
    let row = |command: &Command| {
        [format!("[`dscc {0}`](#dscc-{0})", command.get_name()), plain(command.get_about())]
    };
    page.table(["Command", "What it does"], subcommands(&dscc).map(row));
    if let Some(text) = dscc.get_after_long_help().or(dscc.get_after_help()) {
        page.code("text", &text.to_string());
    }
    subcommands(&dscc).for_each(|command| describe_command(page, command));
}

fn plain(text: Option<&StyledStr>) -> String {
    text.map(ToString::to_string).unwrap_or_default()
}

fn subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|command| !command.is_hide_set() && command.get_name() != "help")
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    command.get_arguments().filter(|arg| {
        !arg.is_hide_set()
            && !matches!(arg.get_long(), Some("help" | "version") if !arg.get_action().takes_values())
    })
}

fn describe_command(page: &mut Page, command: &Command) {
    page.heading(2, command.get_bin_name().unwrap_or_default());
    page.prose(&plain(command.get_long_about().or(command.get_about())));
    page.code("text", command.clone().render_usage().to_string().trim_start_matches("Usage: "));
    page.table(["Argument", "Meaning"], arguments(command).map(argument));
    subcommands(command).for_each(|command| describe_command(page, command));
}

fn argument(arg: &Arg) -> [String; 2] {
    let short = arg.get_short().map(|short| format!("`-{short}`, ")).unwrap_or_default();
    let help = plain(arg.get_long_help().or(arg.get_help()));
    let mut sentences = vec![help.trim_end_matches('.').to_owned()];
    let mut list = |label: &str, items: Vec<String>| {
        if !items.is_empty() {
            sentences.push(format!("{label} `{}`", items.join("`, `")));
        }
    };
    if arg.get_action().takes_values() {
        list("One of", arg.get_possible_values().iter().map(|value| value.get_name().into()).collect());
        if !arg.is_hide_default_value_set() {
            list(
                "Default:",
                arg.get_default_values().iter().map(|value| value.display().to_string()).collect(),
            );
        }
    }
    list("Also set by", Vec::from_iter(arg.get_env().map(|name| name.display().to_string())));
    [format!("{short}`{arg}`"), sentences.join(". ") + "."]
}
