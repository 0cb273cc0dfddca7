//! Every rule's status in a few bytes, and the sentences that explain some of them.
//!
//! A report is too small to give each rule a reason, and the agent may keep nothing but the text that a Set
//! threw. So both carry `[dscc-results 1 DIGEST COUNT STATUSES]`: the form's version, the package's digest, the
//! number of rules, and their statuses in the order of the configuration. Each letter stands for two rules, and
//! a number after a letter says how often it repeats.

use std::fmt::Write;

use dscc_model::Status;

const OPENING: &str = "[dscc-results ";
const VERSION: &str = "1";

/// The order is part of the form. The letter at `7 * a + b` stands for `STATUSES[a]` and then `STATUSES[b]`.
const STATUSES: [Status; 7] = [
    Status::Compliant,
    Status::Corrected,
    Status::Waived,
    Status::Drifted,
    Status::Skipped,
    Status::Unknown,
    Status::Failed,
];
const LETTERS: &[u8; 49] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvw";

/// What a report says about the rules of one package.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Results {
    /// One status for each resource, in the order of the configuration.
    Complete(Vec<Status>),
    /// Another package made the report.
    OtherPackage,
    /// The form is missing, cut short or damaged, so no rule is known to pass.
    Incomplete,
}

/// The form for the package with this digest.
pub fn write(digest: &str, statuses: &[Status]) -> String {
    let number = |status: &Status| STATUSES.iter().position(|it| it == status).expect("all are listed");
    let letter = |pair: &[Status]| LETTERS[7 * number(&pair[0]) + pair.get(1).map_or(0, number)];
    let letters: Vec<u8> = statuses.chunks(2).map(letter).collect();
    let mut form = format!("{OPENING}{VERSION} {digest} {} ", statuses.len());
    for run in letters.chunk_by(|a, b| a == b) {
        form.push(run[0].into());
        if run.len() > 1 {
            let _ = write!(form, "{}", run.len());
        }
    }
    form + "]"
}

/// Finds the form anywhere in a report's phrases. Where copies differ, each rule gets its worst status.
pub fn read<'a>(phrases: impl IntoIterator<Item = &'a str>, digest: &str, count: usize) -> Results {
    let mut results = Results::Incomplete;
    for after_opening in phrases.into_iter().flat_map(|phrase| phrase.split(OPENING).skip(1)) {
        let Some((form, _)) = after_opening.split_once(']') else { continue };
        let [version, found_digest, found_count, letters] = form.split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        if found_digest != digest {
            // A rule's reason may quote any text, so a form of this package outweighs it.
            if results == Results::Incomplete {
                results = Results::OtherPackage;
            }
            continue;
        }
        if version != VERSION || found_count.parse() != Ok(count) {
            continue;
        }
        let Some(mut statuses) = expand(letters, count) else { continue };
        if let Results::Complete(earlier) = &results {
            statuses.iter_mut().zip(earlier).for_each(|(status, earlier)| *status = (*status).max(*earlier));
        }
        results = Results::Complete(statuses);
    }
    results
}

fn expand(mut letters: &str, count: usize) -> Option<Vec<Status>> {
    let mut statuses = Vec::with_capacity(count + 1);
    let mut pairs_left = count.div_ceil(2);
    while let Some(letter) = letters.bytes().next() {
        let number = LETTERS.iter().position(|known| *known == letter)?;
        let rest = letters[1..].trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &letters[1..letters.len() - rest.len()];
        let repeats = if digits.is_empty() { 1 } else { digits.parse().ok()? };
        pairs_left = pairs_left.checked_sub(repeats)?;
        for _ in 0..repeats {
            statuses.extend([STATUSES[number / 7], STATUSES[number % 7]]);
        }
        letters = rest;
    }
    statuses.truncate(count);
    (pairs_left == 0).then_some(statuses)
}

/// A sentence about one rule: `motd (drifted): /etc/motd: mode is 0600, expected 0644`.
pub fn sentence(id: &str, status: Status, why: &str) -> String {
    format!("{id} ({}): {why}", status.word())
}

/// The id, status and explanation in each [`sentence`] of a phrase. A thrown text has one on each line.
pub fn sentences(phrase: &str) -> impl Iterator<Item = (&str, Status, &str)> {
    phrase.lines().filter_map(|line| {
        line.match_indices("): ").find_map(|(at, mark)| {
            let (id, word) = line[..at].rsplit_once(" (")?;
            let status = STATUSES.into_iter().find(|status| status.word() == word)?;
            Some((id, status, &line[at + mark.len()..]))
        })
    })
}
