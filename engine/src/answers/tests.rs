use dscc_model::{Configuration, Kind, Platform, Resource};
use dscc_package::Row;
use dscc_package::results::Results;
use proptest::prelude::*;

use super::*;

fn answers(statuses: &[Status], rows: usize, phrase: &str, work: Work) -> Answers {
    let file = Kind::Builtin(dscc_resources::named("File").unwrap());
    let resources = vec![Resource::new("rule", file, Default::default()); statuses.len()];
    let configuration = Configuration::new("Sample", "1.0.0", Platform::Linux, resources);
    let mut contents = Contents::new(configuration, Vec::new());
    let row =
        |first| Row { key: format!("row-{first}"), rules: (first..statuses.len()).step_by(rows).collect() };
    (contents.rows, contents.digest) = ((0..rows.min(statuses.len())).map(row).collect(), "digest".into());
    let report = |(position, status): (usize, &Status)| ResourceReport {
        id: format!("rule[{position}]"),
        kind: "File".into(),
        title: Some("A title".into()),
        controls: Vec::new(),
        status: *status,
        reasons: vec![Reason::new("File", "content", phrase); 2],
        changes: Vec::new(),
    };
    let reports: Vec<_> = statuses.iter().enumerate().map(report).collect();
    let parameters = (0..19).map(|number| (format!("p{number}"), Ok(phrase.into()))).collect();
    Answers::new(&contents, &parameters, &reports, work)
}

/// Every reason and thrown text.
fn all_lines(answers: &Answers) -> Vec<&Line> {
    let instances = answers.rows.iter().chain([&answers.parameters, &answers.last]);
    instances.flat_map(|it| it.reasons.iter().chain(&it.complaint)).chain(&answers.first_complaint).collect()
}

fn read<'a>(lines: impl IntoIterator<Item = &'a Line>, count: usize) -> Results {
    results::read(lines.into_iter().map(|line| line.phrase.as_str()), "digest", count)
}

fn size(answers: &Answers) -> usize {
    all_lines(answers).into_iter().map(cost).sum()
}

#[test]
fn the_budget_holds_for_the_largest_configurations() {
    let scattered = |count: usize| (0..count).map(|n| Status::ALL[n * n % 1009 % 10]).collect::<Vec<_>>();
    for (statuses, is_told) in
        [(scattered(30_000), true), (vec![Status::Drifted; 100_000], true), (scattered(100_000), false)]
    {
        let answers = answers(&statuses, 100, "differs", Work::Apply);
        assert!(size(&answers) <= BUDGET, "{} bytes", size(&answers));
        let expected = if is_told { Results::Complete(statuses.clone()) } else { Results::Incomplete };
        assert!(read(all_lines(&answers), statuses.len()) == expected);
    }
}

#[test]
fn a_failure_is_explained_before_any_pass_and_the_worst_first() {
    let mut statuses = vec![Status::Compliant; 5000];
    (statuses[4000], statuses[4999]) = (Status::Drifted, Status::Failed);
    let answers = answers(&statuses, 1, "why", Work::Audit);
    let phrases: Vec<_> = answers.rows[0].reasons.iter().map(|line| line.phrase.as_str()).collect();
    assert_eq!(
        phrases[..3],
        [
            "rule[4999] (failed): A title. why",
            "rule[4999] (failed): why",
            "rule[4000] (drifted): A title. why"
        ]
    );
    assert_eq!(phrases.last(), Some(&"5000 rules: 4998 compliant, 1 drifted, 1 failed."));
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(40))]

    #[test]
    fn any_report_fits_and_gives_every_status(
        statuses in prop::collection::vec(prop::sample::select(&Status::ALL[..]), 1..1500),
        rows in 1..=100_usize,
        phrase in "[a\"é😀]{1,300}",
        work in prop::sample::select(vec![Work::Audit, Work::Apply]),
    ) {
        let answers = answers(&statuses, rows, &phrase, work);
        prop_assert!(size(&answers) <= BUDGET, "{} bytes", size(&answers));
        prop_assert!(answers.rows.iter().all(|row| !row.reasons.is_empty()));
        let complete = Results::Complete(statuses.clone());
        prop_assert_eq!(&read(&answers.last.reasons, statuses.len()), &complete);
        if work == Work::Apply && !answers.last.passes {
            prop_assert_eq!(&read(&answers.first_complaint, statuses.len()), &complete);
        }
    }
}
