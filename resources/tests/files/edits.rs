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

fn placed(kind: &str, own: &[(&str, &str)], place: Option<(&str, &str)>) -> dscc_model::Properties {
    resource(kind, &[own, place.as_slice()].concat()).properties
}

fn place() -> impl Strategy<Value = Option<(&'static str, &'static str)>> {
    let property = prop::sample::select(vec!["insert_after", "insert_before"]);
    prop::option::of((property, prop::sample::select(vec!["^a", "^b", "1$", "^z", "END"])))
}

const FILE: &str = r"((a=1|b=1|b=2|c=0|d=0|z|z \\| e=1|# BEGIN dscc p\nb=3\n# END dscc p)(\n|\r\n)){0,8}z?";

proptest! {
    #![proptest_config(dscc_testkit::seeded(3000))]

    #[test]
    fn joined_lines_give_what_one_after_another_would(
        text in FILE,
        edits in prop::collection::vec(("[a-h]", "[12]( \\\\)?", any::<bool>(), prop::bool::weighted(0.2), place()), 2..6),
    ) {
        let all = Vec::from_iter(edits.iter().map(|(key, value, has_match, is_absent, place)| {
            let (line, pattern) = (format!("{key}={value}"), format!("{key}="));
            let own = [("line", &*line), ("match", &*pattern)];
            let own = &own[..1 + usize::from(*has_match)];
            placed("Line", own, if *is_absent { Some(("state", "absent")) } else { *place })
        }));
        let before = lines(text);
        let joint = LineEdit::join(&Vec::from_iter(&all), &before);
        let one_by_one = all[..joint.len()].iter().fold(before.bytes().to_vec(), |bytes, wanted| {
            LineEdit::new(wanted, &lines(bytes)).apply().unwrap()
        });
        prop_assert_eq!(others(&lines(joint.apply(&before)), |_| false), others(&lines(one_by_one), |_| false));
    }

    #[test]
    fn joined_blocks_give_what_one_after_another_would(
        text in FILE,
        edits in prop::collection::vec(("[p-t]", "([abx]=1\n){0,2}", prop::bool::weighted(0.2), place()), 2..6),
    ) {
        let all = Vec::from_iter(edits.iter().map(|(name, content, is_absent, place)| {
            let own = [("name", &**name), ("comment", "#"), ("content", &**content)];
            placed("Block", &own, if *is_absent { Some(("state", "absent")) } else { *place })
        }));
        let before = lines(text);
        let joint = BlockEdit::join(&Vec::from_iter(&all), &before);
        let one_by_one = all[..joint.len()].iter().fold(before.bytes().to_vec(), |bytes, wanted| {
            BlockEdit::new(wanted, &lines(bytes)).unwrap().apply().unwrap()
        });
        prop_assert_eq!(others(&lines(joint.apply(&before)), |_| false), others(&lines(one_by_one), |_| false));
    }
}
