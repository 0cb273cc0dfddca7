//! The tables in `breakages/`. `docs/testing.md` describes their form.

use std::collections::BTreeSet;

use dscc_testkit::{files_under, workspace};
use toml_edit::{DocumentMut, Item, Table};

pub const LEAST_BROKEN: usize = 100;
/// The shell functions that a change or a proof may call.
pub const HELPERS: &str = include_str!("../breakages/helpers.sh");

const KEYS: [&str; 8] =
    ["also", "change", "dscc", "needs_vm", "openscap_is_wrong", "openscap_misses", "proof", "release"];

pub struct Breakage {
    /// The name of its file.
    pub topic: String,
    /// OpenSCAP's rule.
    pub rule: String,
    /// Its other rules that the same change breaks.
    pub also: Vec<String>,
    /// The id of the rule that must notice.
    pub dscc: String,
    pub change: String,
    /// A script in which the real program shows the effect of the change, or that it has none.
    pub proof: Option<String>,
    pub expected: Expected,
    /// A throwaway root lacks the kernel, the boot loader or a program for it.
    pub needs_vm: bool,
}

/// Who flags the change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Both,
    /// OpenSCAP misses it.
    OnlyDscc,
    /// It has no effect, so OpenSCAP is wrong.
    OnlyOpenScap,
}

/// In the order in which they are made.
pub fn for_release(release: u8) -> Vec<Breakage> {
    let mut breakages = Vec::new();
    for (name, content) in files_under(&workspace().join("testing/cis/breakages")) {
        if !name.ends_with(".toml") {
            continue;
        }
        let tables = String::from_utf8_lossy(&content).parse::<DocumentMut>();
        for (rule, table) in tables.unwrap_or_else(|cause| panic!("{name}: {cause}")).iter() {
            let table = table.as_table().unwrap_or_else(|| panic!("{name}: `{rule}` is not a table"));
            let only_on = table.get("release").and_then(Item::as_integer);
            if only_on.is_none_or(|only_on| only_on == i64::from(release)) {
                breakages.push(Breakage::read(&name, rule, table));
            }
        }
    }
    let mut rules = BTreeSet::new();
    for breakage in &breakages {
        assert!(rules.insert(&breakage.rule), "`{}` would count twice", breakage.rule);
    }
    breakages
}

impl Breakage {
    fn read(topic: &str, rule: &str, table: &Table) -> Self {
        for (key, _) in table {
            assert!(KEYS.contains(&key), "`{rule}` has the unknown key `{key}`");
        }
        let text = |key| table.get(key).and_then(Item::as_str).map(str::to_owned);
        let required = |key| text(key).unwrap_or_else(|| panic!("`{rule}` needs `{key}`"));
        let expected = match (text("openscap_misses"), text("openscap_is_wrong")) {
            (None, None) => Expected::Both,
            (Some(_), None) => Expected::OnlyDscc,
            (None, Some(_)) => Expected::OnlyOpenScap,
            (Some(_), Some(_)) => panic!("OpenSCAP cannot both miss `{rule}` and flag it"),
        };
        let also = table.get("also").and_then(Item::as_array).into_iter().flatten();
        Self {
            topic: topic.to_owned(),
            rule: rule.to_owned(),
            also: also.map(|rule| rule.as_str().expect("the name of a rule").to_owned()).collect(),
            dscc: format!("server.{}", required("dscc")),
            change: required("change"),
            // Only the real program can settle a disagreement.
            proof: if expected == Expected::Both { text("proof") } else { Some(required("proof")) },
            expected,
            needs_vm: table.get("needs_vm").and_then(Item::as_bool) == Some(true),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_break_enough_rules_on_each_release() {
        for release in [12, 13] {
            let breakages = for_release(release);
            assert!(breakages.iter().filter(|it| it.expected == Expected::Both).count() >= LEAST_BROKEN);
        }
    }
}
