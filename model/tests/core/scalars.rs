use dscc_model::scalars::{Date, duration, literal_prefix, mode, path, regex};
use proptest::prelude::*;

#[test]
fn a_mode_is_always_octal() {
    assert_eq!(["644", "0644", "4755", "04755"].map(mode), [0o644, 0o644, 0o4755, 0o4755].map(Ok));
    assert!(["", "64", "0648", "+644", "17777", "u+x"].map(mode).iter().all(Result::is_err));
}

#[test]
fn a_duration_needs_its_units() {
    assert_eq!(
        ["500ms", "1h30m", "7d"].map(|text| duration(text).unwrap().as_millis()),
        [500, 5_400_000, 604_800_000]
    );
    assert!(["", "30", "s", "1m30", "-1s", "1.5h", "99999999999d"].map(duration).iter().all(Result::is_err));
}

#[test]
fn dates_agree_with_the_calendar() {
    // From `date -u -d DAY +%s`.
    for (day, seconds) in [("1970-01-01", 0), ("2024-02-29", 1_709_164_800), ("2100-03-01", 4_107_542_400)] {
        let day = Date::parse(day).unwrap();
        assert!(!day.has_passed(seconds + 86_399) && day.has_passed(seconds + 86_400));
    }
    assert!(
        ["2023-02-29", "2027-13-01", "2027-6-30", "30/06/2027", "2027-+1-01"]
            .map(Date::parse)
            .iter()
            .all(Result::is_err)
    );
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(2000))]

    #[test]
    fn a_tidied_path_means_the_same_and_stays_as_it_is(text in "/[ab./]{0,10}") {
        if let Ok(tidy) = path(&text) {
            prop_assert_eq!(std::path::Path::new(&*tidy), std::path::Path::new(&text));
            prop_assert_eq!(path(&tidy).unwrap(), &*tidy);
        } else {
            prop_assert!(text.split('/').any(|part| part == ".."));
        }
    }

    #[test]
    fn a_literal_prefix_rules_out_no_match(pattern in r"\^?[abé|*?+.()\\]{0,5}(\{0\}|\(\?i\)|\?)?", line in "[abAé]{0,4}") {
        if regex(&pattern).is_ok_and(|regex| regex.is_match(&line)) {
            prop_assert!(line.starts_with(literal_prefix(&pattern)));
        }
    }
}
