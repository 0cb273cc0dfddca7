//! The status by control, for an auditor: in a terminal, a spreadsheet and a pipeline.

use std::io::Write;

use anstyle::Style;
use anyhow::Result;
use dscc_azure::fleet::status::{AssignmentStatus, ControlRule, Outcome, State, Status, WaiverStatus};
use dscc_model::text::{count, join};
use quick_junit::{Report, TestSuite};

use super::export::{as_text, test_case};
use super::text::{colour, titled, verdict};
use crate::deploy::text::Text;
use crate::output::{BOLD, WARNING};

/// The state whose colour, and whose kind of test result, an outcome has.
fn like(outcome: Outcome) -> State {
    match outcome {
        Outcome::Passed => State::Compliant,
        Outcome::Failed => State::Drifted,
        Outcome::Unknown => State::Unknown,
        Outcome::Waived | Outcome::NotApplicable | Outcome::Exempt => State::Exempt,
    }
}

/// "waived on 2 machines until 2027-06-30: Moves in June".
pub fn waiver_line(waiver: &WaiverStatus) -> String {
    let until = waiver.until.as_ref().map_or(" with no end".into(), |day| format!(" until {day}"));
    format!("waived on {}{until}: {}", count(waiver.machines, "machine"), waiver.reason)
}

fn rule_line(rule: &ControlRule) -> String {
    format!("{}: {}", titled(&rule.id, &rule.package, &rule.title), rule.counts)
}

/// What the counts do not show of an assignment, with `Unknown` if it has no machine to count.
fn remarks(status: &Status) -> impl Iterator<Item = (&AssignmentStatus, String, Option<Outcome>)> {
    status.assignments.iter().filter_map(|assignment| {
        let is_unseen = assignment.counts.expected() == 0 && !assignment.state.passes();
        let notes = match assignment.notes.join("; ") {
            notes if !notes.is_empty() => notes,
            _ if is_unseen => "no machine is expected to report it".into(),
            _ => return None,
        };
        Some((assignment, format!("{}: {notes}", assignment.name), is_unseen.then_some(Outcome::Unknown)))
    })
}

pub fn text(status: &Status) -> String {
    let mut text = Text::default();
    text.line(0, BOLD, "Controls, with the number of machines for each outcome");
    for control in &status.controls {
        text.line(2, colour(like(control.outcome)), format!("{}: {}", control.id, control.counts));
        for rule in &control.rules {
            text.line(4, Style::new(), rule_line(rule));
            status.waivers_of(rule).iter().for_each(|waiver| text.line(6, Style::new(), waiver_line(waiver)));
        }
    }
    remarks(status).for_each(|(_, remark, _)| text.line(2, WARNING, format!("note: {remark}")));
    verdict(&mut text, status);
    text.finish()
}

/// A row for each remark on an assignment. Then one for each control, and one for each of its rules.
pub fn csv(status: &Status, out: impl Write) -> Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let about = ["control", "package", "rule", "title", "outcome"];
    writer.write_record([&about[..], &Outcome::ALL.map(Outcome::key), &["waivers", "time"]].concat())?;
    for (assignment, remark, outcome) in remarks(status) {
        let about = ["", &assignment.package, "", &remark, outcome.map_or("", Outcome::key)];
        let cells = about.into_iter().chain(Outcome::ALL.map(|_| "")).chain(["", &status.time]);
        writer.write_record(cells.map(|cell| as_text(cell).into_owned()))?;
    }
    for control in &status.controls {
        let waivers = |rule| status.waivers_of(rule).iter().map(waiver_line);
        let whole = (["", "", ""], control.counts, join(control.rules.iter().flat_map(waivers), "\n"));
        let rules = control.rules.iter().map(|rule| {
            let names = [&*rule.package, &rule.id, rule.title.as_deref().unwrap_or_default()];
            (names, rule.counts, join(waivers(rule), "\n"))
        });
        for ([package, rule, title], counts, waivers) in [whole].into_iter().chain(rules) {
            let numbers = Outcome::ALL.map(|outcome| counts.of(outcome).to_string());
            let about = [&*control.id, package, rule, title, counts.worst().key()];
            let cells = about.into_iter().chain(numbers.iter().map(String::as_str));
            writer.write_record(
                cells.chain([&*waivers, &status.time]).map(|cell| as_text(cell).into_owned()),
            )?;
        }
    }
    Ok(writer.flush()?)
}

/// A suite for each control, and a case for each of its rules. Remarks on assignments have a suite of their own.
pub fn junit(status: &Status, out: impl Write) -> Result<()> {
    let mut report = Report::new(&*status.project);
    for control in &status.controls {
        let mut suite = TestSuite::new(&*control.id);
        suite.add_property(("machines", &*control.counts.to_string())).add_property(("time", &*status.time));
        for rule in &control.rules {
            let (outcome, name) = (rule.counts.worst(), format!("{} ({})", rule.id, rule.package));
            let waivers = status.waivers_of(rule).iter().map(waiver_line);
            let details = join([rule_line(rule)].into_iter().chain(waivers), "\n");
            let mut case = test_case(&name, like(outcome), outcome.key(), &rule.counts.to_string(), &details);
            case.set_classname(format!("{}.{}", status.project, control.id));
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    let mut suite = TestSuite::new("assignments");
    for (assignment, remark, outcome) in remarks(status) {
        let (state, kind) = outcome.map_or((State::Exempt, "note"), |outcome| (like(outcome), outcome.key()));
        let mut case = test_case(&assignment.name, state, kind, &remark, "");
        case.set_classname(format!("{}.assignments", status.project));
        suite.add_test_case(case);
    }
    if !suite.test_cases.is_empty() {
        report.add_test_suite(suite);
    }
    crate::integrations::junit::write(&report, out)
}
