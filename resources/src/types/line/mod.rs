//! `Line`.

pub mod edit;
#[cfg(providers)]
pub(crate) mod provider;

use std::cell::LazyCell;

use dscc_model::blanks::is_blank;
use dscc_model::edits::Lines;
use dscc_model::scalars;

use self::edit::LineEdit;
use crate::common::placement::{check_placement, edited_file};
use crate::prelude::schema::*;

resource_type! {
    /// One line of a text file.
    pub struct Line<'a> {
        /// The file.
        path: &'a str = key(Type::Path),
        state: State = common::state(),
        /// The whole line, without its line end.
        line: Option<&'a str> = optional(Type::String).taking_secret(),
        /// A pattern for the lines that `line` replaces.
        r#match: Option<&'a str> = optional(Type::Regex),
        insert_after: Option<&'a str> = common::insert_after(),
        insert_before: Option<&'a str> = common::insert_before(),
        validate: Option<Vec<&'a str>> = common::validate(),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin {
        at_least_one_of: &[Line::line, Line::r#match],
        check: |properties, problems| {
            check_placement(properties, problems);
            common::check_single_line(properties, &[Line::line], problems);
            if properties.has(Line::r#match) {
                common::check_required_when_present(properties, Line::line, problems);
            }
            check_match(properties, problems);
            if properties.has(Line::r#match) || properties.is_absent() {
                common::check_not_blank(properties, &[Line::line], problems);
            }
        },
        claims: line_claims,
        ..Line::declaration(&[Platform::Linux, Platform::Windows])
    }
}

/// Every line that `match` finds is lost, so it must tell lines apart.
fn check_match(properties: &Properties, problems: &mut Vec<Problem>) {
    const UNLIKE_LINES: [&str; 5] = ["a", "Z", "0", "# b", "  c = d"];
    let Some(pattern) = properties.text(Line::r#match) else { return };
    if !scalars::literal_prefix(pattern).trim().is_empty() {
        return;
    }
    let matches_all = |regex: regex_lite::Regex| UNLIKE_LINES.iter().all(|line| regex.is_match(line));
    if is_blank(pattern) || scalars::regex(pattern).is_ok_and(matches_all) {
        let problem = Problem::at(
            Line::r#match,
            "`match` is blank or matches every line, so all of them would be lost",
        );
        problems.push(problem.with_help("to own the whole file, use a `File` with `content`"));
    }
}

fn line_claims(properties: &Properties) -> Vec<Claim<'_>> {
    let is_needed = |properties: &Properties, lines: &Lines| LineEdit::new(properties, lines).is_needed();
    let Some((file, mut claims)) = edited_file(properties, &[Line::line, Line::r#match], is_needed) else {
        return Vec::new();
    };
    let line = properties.text(Line::line);
    let want =
        line.map(|line| if properties.is_absent() { Want::lacks(line) } else { Want::Includes(line.into()) });
    claims.extend(want.map(|want| file.claim(Line::line, LINES, want)));
    if let Some(pattern) = properties.text(Line::r#match) {
        let kept = if properties.is_absent() { None } else { line };
        let regex = LazyCell::new(|| scalars::regex(pattern));
        let test =
            move |other: &str| Some(other) != kept && regex.as_ref().is_ok_and(|regex| regex.is_match(other));
        let prefix = scalars::literal_prefix(pattern).into();
        let want = Want::Excludes { prefix, pattern: Some(pattern), test: Box::new(test) };
        claims.push(file.claim(Line::r#match, LINES, want));
        // Two lines that do not match their shared pattern still mean to fill the same place.
        let aspect = format!("line matching `{pattern}`");
        claims.extend(kept.map(|line| file.claim(Line::line, aspect, Want::Is(line.into()))));
    }
    claims
}
