use dscc_model::edits::Lines;
use dscc_resources::types::pam::{PamError, Rule, Wish};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use crate::{instance, with};

const DEBIAN: &str = "# top\nauth\t[success=1 default=ignore]\tpam_unix.so nullok # why\n\
    account required pam_a.so\n# fall back\nauth requisite pam_deny.so\nauth required pam_permit.so\n";

fn rules(content: &str) -> Vec<Rule> {
    Rule::parse_all(&Lines::new(content.into()).unwrap()).unwrap()
}

fn edit(more: &Json, content: &str) -> Result<Option<String>, PamError> {
    let resource =
        instance("Pam", with(json!({"service": "s", "type": "auth", "module": "pam_a.so"}), more.clone()));
    let edited =
        Wish::of(&resource.properties).unwrap().apply(&Lines::new(content.into()).unwrap(), &rules(content));
    Ok(edited?.map(|bytes| String::from_utf8(bytes).unwrap()))
}

#[test]
fn edits_keep_the_rest_and_renumber_jumps() {
    let cases = [
        (json!({"module": "pam_unix.so", "excludes": ["nullok"]}), DEBIAN, DEBIAN.replace(" nullok", "")),
        (
            json!({"control": "[default=die]", "having": "authfail", "before": "pam_deny.so"}),
            DEBIAN,
            DEBIAN.replace("=1", "=2").replace("back\n", "back\nauth\t[default=die]\tpam_a.so authfail\n"),
        ),
        (
            json!({"control": "optional", "after": "pam_deny.so"}),
            DEBIAN,
            DEBIAN.replace("deny.so\n", "deny.so\nauth\toptional\tpam_a.so\n"),
        ),
        (
            json!({"module": "pam_deny.so", "state": "absent"}),
            DEBIAN,
            DEBIAN.replace("=1", "=ignore").replace("auth requisite pam_deny.so\n", ""),
        ),
        (
            json!({"includes": ["deny=5"]}),
            "-auth required /lib/pam_a.so deny=3 \\\n [x=a b] deny=4\r\n",
            "-auth required /lib/pam_a.so deny=5 [x=a b]\n".into(),
        ),
        (
            json!({"after": "common-auth", "directly": true}),
            "auth optional pam_a.so x\n@include common-auth\nauth optional pam_b.so",
            "@include common-auth\nauth optional pam_a.so x\nauth optional pam_b.so".into(),
        ),
    ];
    for (wish, before, after) in cases {
        assert_eq!(edit(&wish, before), Ok(Some(after.clone())));
        assert_eq!(edit(&wish, &after), Ok(None));
    }
}

#[test]
fn a_rule_that_binds_to_nothing_is_an_error() {
    assert_eq!(edit(&json!({"includes": ["x"]}), DEBIAN), Err(PamError::NoRule));
    let lost = edit(&json!({"control": "optional", "after": "pam_z.so"}), DEBIAN);
    assert!(matches!(lost, Err(PamError::NoAnchor { .. })));
    let crossed =
        edit(&json!({"control": "optional", "after": "pam_permit.so", "before": "pam_unix.so"}), DEBIAN);
    assert!(matches!(crossed, Err(PamError::NoPlace { .. })));
}

/// For each rule that jumps, the first rule other than `pam_a.so` that runs afterwards.
fn landings(content: &str) -> Vec<Option<String>> {
    let rules = rules(content);
    let landing = |index: usize, length: usize| {
        rules.iter().skip(index + 1 + length).map(|rule| rule.module.clone()).find(|name| name != "pam_a.so")
    };
    let others = rules.iter().enumerate().filter(|(_, rule)| rule.module != "pam_a.so");
    others.map(|(index, rule)| landing(index, rule.control.jumps().first().copied().unwrap_or(0))).collect()
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(500))]

    #[test]
    fn jumps_land_where_they_did(
        jumps in prop::collection::vec(0..4usize, 1..7),
        own in prop::option::of(0..7usize),
        anchor in 0..7usize,
        side in prop::sample::select(vec!["after", "before", "absent"]),
    ) {
        let line = |(index, jump): (usize, &usize)| match jump {
            0 => format!("auth required pam_{index}.so\n"),
            _ => format!("auth [success={jump} default=ignore] pam_{index}.so\n"),
        };
        let mut lines: Vec<_> = jumps.iter().enumerate().map(line).collect();
        if let Some(own) = own {
            lines.insert(own.min(lines.len()), "auth optional pam_a.so\n".into());
        }
        let wish = match side {
            "absent" => json!({"state": "absent"}),
            _ => json!({"control": "optional", side: format!("pam_{}.so", anchor % jumps.len()), "directly": true}),
        };
        let before = lines.concat();
        let after = edit(&wish, &before).unwrap().unwrap_or(before.clone());
        prop_assert_eq!(edit(&wish, &after), Ok(None));
        prop_assert_eq!(landings(&before), landings(&after));
    }

    #[test]
    fn any_text_is_read_or_refused_by_line(text in "((auth|-session|@include|required|\\[|\\]|default=1|é|\\\\|#|a)[ \n]?){0,12}") {
        if let Err(error) = Rule::parse_all(&Lines::new(text.clone().into()).unwrap()) {
            prop_assert!((1..=text.lines().count()).contains(&error.line));
        }
    }
}
