use std::cmp::Ordering;

use dscc_model::versions::{Scheme, fits};
use dscc_testkit::root::Root;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

/// Made of few characters, so that two versions often start alike.
fn version(marks: &'static str) -> impl Strategy<Value = String> {
    let part = move || {
        let characters: Vec<char> = "0019ab".chars().chain(marks.chars()).collect();
        prop::collection::vec(prop::sample::select(characters), 0..4).prop_map(String::from_iter)
    };
    (prop::sample::select(&["", "", "", "", "0:", "1:"][..]), part(), part())
        .prop_map(|(epoch, upstream, release)| format!("{epoch}1{upstream}-1{release}"))
}

/// `script` reads pairs from /tmp/pairs, and prints -1, 0 or 1 for each.
fn agrees_with(scheme: Scheme, marks: &'static str, script: &str) {
    let Some(root) = Root::start() else { return };
    let mut runner = TestRunner::new(dscc_testkit::seeded(1));
    let pair = (version(marks), version(marks));
    let pairs: Vec<_> = (0..400).map(|_| pair.new_tree(&mut runner).unwrap().current()).collect();
    root.write("/tmp/pairs", pairs.iter().map(|(a, b)| format!("{a} {b}\n")).collect::<String>());
    let answers = root.sh(script);
    assert_eq!(answers.lines().count(), pairs.len());
    for ((a, b), answer) in pairs.iter().zip(answers.lines()) {
        assert_eq!(scheme.compare(a, b), answer.parse::<i8>().unwrap().cmp(&0), "{a} against {b}");
    }
}

#[test]
fn the_order_is_dpkgs() {
    let script = "while read -r a b; do
        if dpkg --compare-versions $a lt $b; then echo -1; elif dpkg --compare-versions $a gt $b; then echo 1; else echo 0; fi
        done </tmp/pairs";
    agrees_with(Scheme::Debian, ".+~", script);
}

#[test]
fn the_order_is_rpms() {
    let script = r#"rpm --eval '%{lua: for line in io.lines("/tmp/pairs") do
        print(rpm.vercmp(line:match("(%S+) (%S+)")) .. "\n") end}' | grep ."#;
    agrees_with(Scheme::Rpm, "._~^", script);
}

#[test]
fn a_wanted_version_may_leave_parts_out() {
    for wanted in ["1:9.2p1-2", "9.2p1-2", "9.2p1", "9.*", "1:9*"] {
        assert!(fits("1:9.2p1-2", wanted), "{wanted}");
    }
    for wanted in ["2:9.2p1-2", "9.2", "9.2p1-20", "9.2p1-", "8.*"] {
        assert!(!fits("1:9.2p1-2", wanted), "{wanted}");
    }
}

#[test]
fn an_epoch_does_not_make_an_old_version_pass() {
    assert!(!Scheme::Debian.is_at_least("1:9.2p1-2", "9.8"));
    assert!(Scheme::Debian.is_at_least("1:9.2p1-2", "9.2p1"));
    assert!(!Scheme::Debian.is_at_least("1:9.2p1-2", "1:9.2p1-3"));
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(256))]

    #[test]
    fn any_two_texts_have_one_order(a in ".{0,12}", b in ".{0,12}") {
        for scheme in [Scheme::Debian, Scheme::Rpm] {
            prop_assert_eq!(scheme.compare(&a, &b), scheme.compare(&b, &a).reverse());
            prop_assert_eq!(scheme.compare(&a, &a), Ordering::Equal);
        }
    }
}
