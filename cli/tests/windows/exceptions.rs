//! Waivers that the machine decides, maintenance windows, and the history of changes.

use dscc_testkit::wine::Wine;

use crate::DSCC;

const RESOURCES: &str = r#"
removed = "revert"
policy param hours: string = "always"

Registry port { key = 'HKLM\SOFTWARE\Shop', name = "Port", dword = 443, window = hours, controls = ["NIST CM-6"] }
"#;

const MORE: &str = r#"
policy param excused: string = "none"
Registry debug { key = 'HKLM\SOFTWARE\Shop', name = "Debug", dword = 0 }
waive debug { when = lower(fact.hostname) == excused, reason = "Being repaired" }
"#;

/// A window three days from now.
fn closed(wine: &Wine, zone: &str) -> String {
    format!("{} 00:00-06:00 {zone}", wine.root().sh("LC_ALL=C date -u -d '+3 days' +%a").trim())
}

#[test]
fn a_waiver_and_a_window_hold_changes_back_and_the_history_has_those_that_were_made() {
    let Some(wine) = Wine::start() else { return };
    let values = || wine.run(&["reg", "query", r"HKLM\SOFTWARE\Shop"]).stdout;
    let mut next = wine.build(DSCC, "", &format!("{RESOURCES}{MORE}"));
    for zone in ["local", "Europe/London"] {
        next = next.bind("excused", "throwaway").bind("hours", &closed(&wine, zone));
        next.apply().has("port=waiting debug=waived").says("it waits until").says("Being repaired");
        assert!(!values().contains("REG_DWORD"));
    }
    next = next.bind("excused", "none").bind("hours", "always");
    next.apply().has("port=corrected debug=corrected");

    let hours = closed(&wine, "local");
    let back = wine.build(DSCC, "", RESOURCES).replacing(next).bind("hours", &hours);
    back.apply().has("port=compliant (removed)=waiting");
    assert!(values().contains("Debug"));
    back.bind("hours", "always").apply().has("port=compliant (removed)=corrected");
    assert!(!values().contains("Debug"));

    let history = String::from_utf8(wine.read(r"C:\ProgramData\dscc\history\changes.jsonl")).unwrap();
    let changes: Vec<serde_json::Value> = history.lines().map(|line| line.parse().unwrap()).collect();
    let ids: Vec<_> = changes.iter().map(|change| change["id"].as_str().unwrap()).collect();
    assert_eq!(ids, ["port", "debug", "(removed)"]);
    assert_eq!(changes[0]["controls"][0], "NIST CM-6");
}
