use dscc_model::edits::Lines;
use dscc_resources::types::block::edit::BlockEdit;
use dscc_resources::types::line::edit::LineEdit;
use proptest::prelude::*;

use crate::resource;

fn lines(text: impl Into<Vec<u8>>) -> Lines {
    Lines::new(text.into()).unwrap()
}

fn others(lines: &Lines, is_own: impl Fn(&str) -> bool) -> Vec<String> {
    lines.iter().map(|(_, line)| line.into_owned()).filter(|line| !is_own(line)).collect()
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(2000))]

    #[test]
    fn one_line_edit_converges_and_keeps_the_other_lines(
        text in "\u{feff}?([ab=1 ]{0,4}(\n|\r\n)){0,5}[ab]{0,2}",
        line in "[ab=1]{0,3}",
        pattern in prop::sample::select(vec!["^a", "^a=", "b$", "^$", "=", "^ab?"]),
        state in prop::sample::select(vec!["present", "absent"]),
    ) {
        let wanted = resource("Line", &[("line", &line), ("match", pattern), ("state", state)]).properties;
        let before = lines(text);
        let after = lines(LineEdit::new(&wanted, &before).apply().unwrap());
        prop_assert!(!LineEdit::new(&wanted, &after).is_needed());
        prop_assert_eq!(after.iter().any(|(_, it)| it == line), state == "present");
        let regex = dscc_model::scalars::regex(pattern).unwrap();
        let is_own = |it: &str| it == line || regex.is_match(it);
        prop_assert_eq!(others(&after, is_own), others(&before, is_own));
    }

    #[test]
    fn adding_then_removing_a_block_gives_the_file_back(
        text in "\u{feff}?([ab]{0,3}(\n|\r\n)){0,4}",
        content in "([xy]{0,2}(\n|\r\n)){0,3}x?",
    ) {
        let apply = |properties: &[(&str, &str)], bytes: Vec<u8>| {
            let wanted = resource("Block", properties).properties;
            let edited = BlockEdit::new(&wanted, &lines(bytes)).unwrap().apply().unwrap();
            assert!(!BlockEdit::new(&wanted, &lines(edited.clone())).unwrap().is_needed());
            edited
        };
        let added = apply(&[("name", "n"), ("content", &content)], text.clone().into());
        prop_assert_eq!(apply(&[("name", "n"), ("state", "absent")], added), text.as_bytes());
    }
}
