//! The rules that the manual says OpenSCAP still fails.

use std::collections::BTreeSet;
use std::fs;

use dscc_testkit::workspace;

pub const PAGE: &str = "docs/baselines.md";
const HEADING: &str = "rules that remain";

pub fn remaining_rules(release: u8) -> BTreeSet<String> {
    rules_in(&fs::read_to_string(workspace().join(PAGE)).expect("the manual's page"), release)
}

/// A row of the table has rules in backticks, the releases on which they fail, and the reason.
fn rules_in(page: &str, release: u8) -> BTreeSet<String> {
    let is_heading = |line: &str| line.starts_with('#');
    let mut lines = page.lines();
    let heading = lines.find(|line| is_heading(line) && line.to_lowercase().contains(HEADING));
    assert!(heading.is_some(), "{PAGE} has no heading with `{HEADING}`");

    let mut rules = BTreeSet::new();
    for line in lines.take_while(|line| !is_heading(line)) {
        let ["", names, releases, reason, ..] = line.split('|').collect::<Vec<_>>()[..] else { continue };
        if releases.contains(&release.to_string()) && !reason.trim().is_empty() {
            rules.extend(names.split('`').skip(1).step_by(2).map(str::to_owned));
        }
    }
    rules
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_listed_only_for_its_release_and_with_a_reason() {
        let page = "| `before` | 12 | No |\n## The rules that remain\n| Rule | Debian | Why |\n|---|---|---|\n\
                    | `a`, `b` | 12, 13 | See `c` |\n| `d` | 13 | Why |\n| `e` | 12 | |\n## Next\n| `f` | 12 | No |";
        assert_eq!(Vec::from_iter(rules_in(page, 12)), ["a", "b"]);
    }
}
