//! The status in a terminal: a summary of the fleet, or all about one machine.

use anstyle::{AnsiColor, Style};
use dscc_azure::fleet::status::{Corrected, MachineStatus, Origin, Standing, State, Status};
use dscc_model::text::{count, join};

use super::by_control::waiver_line;
use crate::deploy::text::Text;
use crate::output::{BAD, BOLD, DIM, GOOD, WARNING};

const MOST_RULES: usize = 10;
/// For each state.
const MOST_MACHINES: usize = 10;
/// For each machine.
const MOST_REASONS: usize = 5;
const LEAST_STATUS_WIDTH: usize = 9;
const PLAIN: Style = Style::new();

pub fn colour(state: State) -> Style {
    match state {
        State::Compliant => GOOD,
        State::Exempt => DIM,
        State::Drifted => BAD,
        State::Waiting | State::Pending => AnsiColor::Cyan.on_default(),
        State::NeedsReboot | State::OldPackage | State::WrongMode => WARNING,
        State::Stale | State::Unknown => AnsiColor::Magenta.on_default(),
    }
}

pub fn summary(status: &Status) -> String {
    let mut text = Text::default();
    text.line(0, BOLD, "Assignments");
    for assignment in &status.assignments {
        let about = match assignment.version.as_str() {
            super::saved::UNKNOWN_VERSION => String::new(),
            version => format!(" ({} {version}, {})", assignment.package, assignment.mode.as_str()),
        };
        text.line(2, colour(assignment.state), format!("{}{about}: {}", assignment.name, assignment.counts));
        assignment.notes.iter().for_each(|note| text.line(4, WARNING, format!("note: {note}")));
        if assignment.deployed
            && let Some(portal) = &assignment.portal
        {
            text.line(4, DIM, portal);
        }
    }
    let rules = status.rules.iter().take(MOST_RULES).map(|rule| {
        let title = rule.title.as_ref().map(|title| format!(": {title}")).unwrap_or_default();
        format!("{:>4} of {}  {} ({}){title}", rule.failing, rule.reporting, rule.id, rule.package)
    });
    text.section("Rules that fail", rules.chain(more(status.rules.len(), MOST_RULES)));
    evidence(&mut text, status);
    for state in State::ALL.into_iter().filter(|state| !state.passes()) {
        list(&mut text, status, state);
    }
    verdict(&mut text, status);
    text.finish()
}

/// What a count of compliant machines does not tell.
fn evidence(text: &mut Text, status: &Status) {
    let mut section = |heading, lines: &mut dyn Iterator<Item = String>| {
        let shown: Vec<_> = lines.take(MOST_RULES).collect();
        let total = shown.len() + lines.count();
        text.section(heading, shown.into_iter().chain(more(total, MOST_RULES)));
    };
    let mut controls = status.controls.iter().map(|it| format!("{}: {}", it.id, it.counts));
    section("Controls (--by control gives their rules)", &mut controls);
    let mut waivers =
        status.waivers.iter().map(|it| format!("{} ({}): {}", it.id, it.package, waiver_line(it)));
    section("Waivers", &mut waivers);
    for (heading, recurs) in [("Rules that keep coming back", true), ("Drift that was corrected", false)] {
        let mut rules = status.corrected.iter().filter(|it| (it.recurring > 0) == recurs).map(|it| {
            let (rule, machines) = (titled(&it.id, &it.package, &it.title), count(it.machines, "machine"));
            let times = count(it.corrections as usize, "time");
            let comes_back =
                if recurs { format!("; it keeps coming back on {}", it.recurring) } else { String::new() };
            format!("{rule}: corrected {times} on {machines}, last at {}{comes_back}", it.last)
        });
        section(heading, &mut rules);
    }
}

/// "motd (Web, The notice)".
pub fn titled(id: &str, package: &str, title: &Option<String>) -> String {
    match title.as_ref().and_then(|title| title.lines().next()) {
        Some(title) => format!("{id} ({package}, {})", title.trim_end_matches('.')),
        None => format!("{id} ({package})"),
    }
}

pub fn correction(corrected: &Corrected) -> String {
    let (times, last) = (count(corrected.count as usize, "time"), corrected.last);
    let comes_back = if corrected.recurring { "; it keeps coming back" } else { "" };
    format!("corrected {times} in a week, last at {last}{comes_back}")
}

pub fn verdict(text: &mut Text, status: &Status) {
    text.gap();
    let machines = count(status.machines.len(), "machine");
    let totals = if status.machines.is_empty() { machines } else { format!("{machines}: {}", status.totals) };
    let subject = match status.origin {
        Origin::Azure => status.project.clone(),
        Origin::Reports => format!("The fleet in {}", status.project),
    };
    let verdict = if status.compliant { "compliant" } else { "not compliant" };
    text.line(0, colour(status.state).bold(), format!("{subject} is {verdict}. {totals}."));
    if status.machines.iter().any(|machine| !machine.state.passes()) {
        text.line(
            0,
            DIM,
            "See all of one machine with --machine NAME, or every machine with -o status.html.",
        );
    }
}

fn more(total: usize, shown: usize) -> Option<String> {
    (total > shown).then(|| format!("and {} more", total - shown))
}

fn list(text: &mut Text, status: &Status, state: State) {
    let found: Vec<_> = status.standings().filter(|(_, standing)| standing.state == state).collect();
    if !found.is_empty() {
        text.gap();
        text.line(0, colour(state).bold(), capitalized(state.words()));
    }
    for (machine, standing) in found.iter().take(MOST_MACHINES) {
        let cause = standing.cause.as_ref().map(|cause| format!(": {cause}")).unwrap_or_default();
        // `(unidentified)` has brackets of its own.
        let assignment = standing.assignment.trim_matches(['(', ')']);
        text.line(2, PLAIN, format!("{} ({assignment}){cause}", place(machine)));
        let reasons = standing.rules.iter().take(MOST_REASONS).map(|it| format!("{}: {}", it.id, it.phrase));
        reasons.chain(more(standing.rules.len(), MOST_REASONS)).for_each(|line| text.line(4, PLAIN, line));
    }
    more(found.len(), MOST_MACHINES).into_iter().for_each(|line| text.line(2, DIM, line));
}

/// A name is unique only within its resource group.
pub fn place(machine: &MachineStatus) -> String {
    join(machine.group.as_deref().into_iter().chain([machine.name.as_str()]), "/")
}

pub fn capitalized(words: &str) -> String {
    words[..1].to_uppercase() + &words[1..]
}

pub fn machines(status: &Status) -> String {
    let mut text = Text::default();
    for machine in &status.machines {
        text.gap();
        text.line(0, colour(machine.state).bold(), format!("{}: {}", machine.name, machine.state.words()));
        text.line(0, DIM, &machine.id);
        machine.assignments.iter().for_each(|standing| detail(&mut text, status, standing));
    }
    text.finish()
}

fn detail(text: &mut Text, status: &Status, standing: &Standing) {
    text.gap();
    text.line(
        2,
        colour(standing.state).bold(),
        format!("{}: {}", standing.assignment, standing.state.words()),
    );
    standing.cause.iter().for_each(|cause| text.line(4, PLAIN, cause));
    let width =
        standing.rules.iter().map(|rule| rule.status.label().len()).fold(LEAST_STATUS_WIDTH, usize::max);
    for rule in standing.rules.chunk_by(|a, b| a.id == b.id) {
        let style = if rule[0].status.passes() { PLAIN } else { colour(standing.state) };
        text.line(
            4,
            style,
            format!("{:<width$}  {}: {}", rule[0].status.label(), rule[0].id, rule[0].phrase),
        );
        rule[1..].iter().for_each(|reason| text.line(width + 8, style, &reason.phrase));
    }
    standing.corrected.iter().for_each(|it| text.line(4, WARNING, format!("{}: {}", it.id, correction(it))));
    text.line(4, DIM, format!("last report: {}", standing.reported.as_deref().unwrap_or("none")));
    if status.origin == Origin::Azure {
        let state = standing.policy_state.as_deref().unwrap_or("not evaluated");
        text.line(4, DIM, format!("Azure Policy: {state}"));
    }
    if let Some(assignment) = status.assignments.iter().find(|it| it.name == *standing.assignment) {
        assignment.notes.iter().for_each(|note| text.line(4, WARNING, format!("note: {note}")));
        assignment.portal.iter().for_each(|portal| text.line(4, DIM, portal));
    }
}
