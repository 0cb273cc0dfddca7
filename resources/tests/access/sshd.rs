use dscc_resources::common::fits_wildcard;
use dscc_resources::types::sshd_config::{Condition, Directive, KEYWORDS, Keyword, split_arguments};
use proptest::prelude::*;

fn value_on(line: &str) -> String {
    let directive = Directive::parse(line).unwrap();
    Keyword::named(directive.keyword).unwrap().canonical(directive.arguments).unwrap()
}

#[test]
fn spellings_have_one_canonical_form() {
    assert_eq!(value_on("\tlogingracetime = 1h30M5 # slow\r"), "5405");
    assert_eq!(value_on("PermitRootLogin=Without-Password"), "prohibit-password");
    assert_eq!(value_on("LogLevel \"verbose\""), "VERBOSE");
    assert_eq!(value_on("AllowUsers a\t'b c'  d\\ e"), "a \"b c\" \"d e\"");
    assert_eq!(value_on("ForceCommand echo '#1' # kept"), "echo '#1' # kept");
    assert_eq!(Directive::parse("  # Port 22"), None);
    assert_eq!(Condition::parse("group=b,a USER c"), Condition::parse("User c Group a,b"));
}

#[test]
fn relative_lists_change_the_built_in_one() {
    let resolve = |value| Keyword::named("Ciphers").unwrap().resolve(value, "a-ctr,b-cbc,c-cbc");
    assert_eq!(resolve("+d,a-ctr"), "a-ctr,b-cbc,c-cbc,d");
    assert_eq!(resolve("^c-cbc"), "c-cbc,a-ctr,b-cbc");
    assert_eq!(resolve("-*-cbc"), "a-ctr");
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(2000))]

    #[test]
    fn canonicalising_twice_changes_nothing(index in 0..KEYWORDS.len(), text in "(yes|No|[01mh ,+#'\"\\\\é]){0,6}") {
        if let Ok(once) = KEYWORDS[index].canonical(&text) {
            prop_assert_eq!(KEYWORDS[index].canonical(&once), Ok(once));
        }
    }

    #[test]
    fn a_list_reads_back_as_its_members(members in prop::collection::vec("[a #'\"\\\\é]{1,4}", 0..4)) {
        prop_assert_eq!(split_arguments(&Keyword::named("AllowUsers").unwrap().list(&members)), Some(members));
    }

    #[test]
    fn a_line_is_its_head_and_arguments(line in "[a =\t#\"é]{0,10}") {
        if let Some(directive) = Directive::parse(&line) {
            prop_assert_eq!(format!("{}{}", directive.head, directive.arguments), line.trim_end());
            prop_assert!(directive.arguments.ends_with(directive.comment()));
        }
    }

    #[test]
    fn wildcards_agree_with_a_regular_expression(pattern in "[ab*?]{0,6}", text in "[ab]{0,6}") {
        let regex = regex_lite::Regex::new(&format!("^{}$", pattern.replace('?', ".").replace('*', ".*"))).unwrap();
        prop_assert_eq!(fits_wildcard(&pattern, &text), regex.is_match(&text));
    }
}
