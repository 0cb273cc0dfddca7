//! `Replace`.

pub mod edit;
#[cfg(providers)]
pub(crate) mod provider;

use std::cell::LazyCell;

use dscc_model::edits::Lines;
use dscc_model::{Substitution, example_of, scalars};

use self::edit::Rewriter;
use crate::common::placement::edited_file;
use crate::prelude::schema::*;

const DECIDING: [&str; 3] = [Replace::r#match, Replace::with, Replace::unless];

resource_type! {
    /// Text in a file that is rewritten wherever a pattern matches.
    pub struct Replace<'a> {
        /// The file.
        path: &'a str = key(Type::Path),
        /// A pattern for the text to rewrite. It is tried on each line by itself.
        r#match: &'a str = required(Type::Regex),
        /// What takes the place of each match. `$1` to `$9` are its groups, `$0` is all of it, and `$$` is a `$`.
        with: &'a str = required(Type::String).taking_secret(),
        /// A pattern for the lines to leave alone.
        unless: Option<&'a str> = optional(Type::Regex),
        /// The verdict when there is no such file. It is never made.
        if_missing: IfMissing = common::if_missing(),
        validate: Option<Vec<&'a str>> = common::validate(),
    }
}

pub(crate) fn schema() -> Builtin {
    Builtin { check, claims, ..Replace::declaration(&[Platform::Linux, Platform::Windows]) }
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    common::check_single_line(properties, &[Replace::with], problems);
    common::check_not_blank(properties, &[Replace::unless], problems);
    common::check_validate(properties, problems);
    let Some(pattern) = properties.text(Replace::r#match) else { return };
    let example = example_of(pattern);
    if pattern.is_empty() || example.contains('\n') {
        let message =
            "`match` is tried on each line without its end, so it cannot be empty or hold a line end";
        let help = "to remove whole lines, use a `Line` with `state = \"absent\"`";
        return problems.push(Problem::at(Replace::r#match, message).with_help(help));
    }
    match Rewriter::of(properties) {
        Some(rewriter) if rewriter.never_settles(&example) => {
            let message =
                "`match` would match again in what `with` writes, so every run would change the file";
            let help =
                "make `match` miss the new text, or give `unless` a pattern for lines that are right already";
            problems.push(Problem::at(Replace::with, message).with_help(help));
        }
        Some(_) => {}
        None => {
            let mistake =
                properties.text(Replace::with).and_then(|with| Substitution::new(pattern, with).err());
            problems.extend(mistake.map(|mistake| Problem::at(Replace::with, mistake.message)));
        }
    }
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let is_needed = |properties: &Properties, lines: &Lines| {
        Rewriter::of(properties).is_some_and(|rewriter| !rewriter.lines_to_change(lines).is_empty())
    };
    let Some((file, mut claims)) = edited_file(properties, &DECIDING, is_needed) else { return Vec::new() };
    if properties.text(Replace::if_missing) != Some("fail") {
        claims.retain(|claim| claim.aspect != KIND);
    }
    let rewriter = LazyCell::new(|| Rewriter::of(properties));
    let test = move |line: &str| rewriter.as_ref().is_some_and(|rewriter| rewriter.changes(line));
    let pattern = properties.text(Replace::r#match);
    let prefix = scalars::literal_prefix(pattern.unwrap_or_default()).into();
    claims.push(file.claim(
        Replace::r#match,
        LINES,
        Want::Excludes { prefix, pattern, test: Box::new(test) },
    ));
    claims
}
