//! Maintenance windows. GNU date, with the machine's tzdata, says what each wall clock shows.

use std::process::Command;
use std::time::Duration;

use dscc_model::window::{Spread, Window, Zone};
use proptest::prelude::*;

const DAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const QUARTER: u64 = 900;
/// Zones with a moment at which their clocks change: forwards, backwards, at midnight, by half an hour, and never.
const CHANGES: [(&str, &str); 10] = [
    ("Europe/London", "2027-03-28 01:00"),
    ("Europe/London", "2027-10-31 01:00"),
    ("America/New_York", "2027-03-14 07:00"),
    ("America/New_York", "2027-11-07 06:00"),
    ("America/Santiago", "2027-04-04 03:00"),
    ("America/Santiago", "2027-09-05 04:00"),
    ("Australia/Lord_Howe", "2027-04-03 15:00"),
    ("Europe/Dublin", "2027-10-31 01:00"),
    ("Asia/Kathmandu", "2027-01-01 00:00"),
    ("UTC", "2028-02-29 00:00"),
];

fn date(zone: &str, format: &str, times: impl IntoIterator<Item = String>) -> Vec<String> {
    let script = r#"format=$1; shift; printf '%s\n' "$@" | date -f - "+$format""#;
    let output = Command::new("sh")
        .args(["-c", script, "sh", format])
        .args(times)
        .env("TZ", zone)
        .env("LC_ALL", "C")
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().lines().map(str::to_owned).collect()
}

fn utc(time: &str) -> u64 {
    date("UTC", "%s", [time.into()])[0].parse().unwrap()
}

fn window(text: &str) -> Window {
    Window::parse(text).unwrap().unwrap()
}

fn next_open(text: &str, now: &str, spread: Spread) -> String {
    let window = window(text);
    let clock = window.zone.clock().unwrap();
    window.show(window.next_open(utc(now), &clock, spread).unwrap(), &clock).unwrap()
}

#[test]
fn spellings_that_mean_the_same() {
    for other in ["sat, sunday 2:00 - 4:00", " Sat-Sun 02:00–04:00 utc\n", "Sun,Sat\t02:00-04:00 UTC"] {
        assert_eq!(window(other), window("Sat,Sun 02:00-04:00"), "{other}");
    }
    assert_eq!(
        window("Fri-Mon 22:00-00:00 europe/paris"),
        window("Mon,Fri,Sat,Sun 22:00-24:00 Europe/Paris")
    );
    assert_eq!(Window::parse("Always"), Ok(None));
}

#[test]
fn each_mistake_is_named() {
    for (text, cause) in [
        ("", "such as"),
        ("Sat 2am-4am", "such as"),
        ("Sat 02:00", "such as"),
        ("Sta 02:00-04:00", "the days are"),
        ("Sat 02:00-24:01", "a time is"),
        ("Sat 24:00-02:00", "a time is"),
        ("Sat 02:60-04:00", "a time is"),
        ("02:00-04:00,12:00-13:00", "`;` between them"),
        ("Sat 02:00-02:00", "a whole day is"),
        ("Sat 02:00-04:00, Sun 03:00-05:00", "`;` between"),
        ("Sat 02:00-04:00 UTC; Sun 03:00-05:00", "one zone"),
        ("Sat 02:00-04:00 London", "did you mean Europe/London"),
        ("Sat 02:00-04:00 Europe/Londn", "did you mean Europe/London"),
        ("Sat 02:00-04:00 ../../etc/passwd", "not known"),
    ] {
        let error = Window::parse(text).unwrap_err();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn an_hour_that_the_clocks_skip_waits_a_week() {
    let opens = next_open("Sun 01:00-02:00 Europe/London", "2027-03-21 02:00", Spread::default());
    assert_eq!(opens, "Sun 2027-04-04 01:00 Europe/London");
}

#[test]
fn the_last_machine_of_a_fleet_still_has_the_reserve() {
    let last = Spread { turn: u16::MAX, reserve: Duration::from_secs(75 * 60) };
    for (text, opens) in [
        ("Sat 02:00-04:00", "Sat 2027-01-09 02:45 UTC"),
        ("Sat 02:00-03:00", "Sat 2027-01-09 02:00 UTC"),
        ("Sat 22:00-24:00; Sun 00:00-02:00", "Sun 2027-01-10 00:45 UTC"),
        ("00:00-24:00", "Fri 2027-01-08 12:00 UTC"),
    ] {
        assert_eq!(next_open(text, "2027-01-08 12:00", last), opens);
    }
}

#[test]
fn every_rule_of_the_table_can_be_read() {
    let without_rule: Vec<_> = Zone::table()
        .map(|(name, _)| name)
        .filter(|name| window(&format!("02:00-04:00 {name}")).zone.clock().is_err())
        .collect();
    assert_eq!(without_rule, ["Africa/Casablanca", "Africa/El_Aaiun", "Asia/Gaza", "Asia/Hebron"]);
    assert!(Zone::table().count() > 500);
}

proptest! {
    #![proptest_config(dscc_testkit::seeded(120))]

    /// Times are in quarters of an hour, and most are near the small hours of a Sunday, when clocks change.
    #[test]
    fn it_is_open_exactly_while_the_wall_clock_shows_a_period(
        (zone, change) in prop::sample::select(&CHANGES[..]),
        periods in prop::collection::vec(
            (prop_oneof![5..7_usize, 0..7_usize], prop_oneof![0..14_u64, 0..96_u64], prop_oneof![1..10_u64, 1..96_u64]),
            1..4,
        ),
    ) {
        let time = |quarter: u64| format!("{:02}:{:02}", quarter % 96 / 4, quarter % 4 * 15);
        let texts: Vec<_> =
            periods.iter().map(|(day, start, length)| format!("{} {}-{}", DAYS[*day], time(*start), time(start + length))).collect();
        let window = window(&format!("{} {zone}", texts.join("; ")));
        let clock = window.zone.clock().unwrap();

        let first = utc(change) - 120 * QUARTER;
        let moments: Vec<_> = (0..17 * 96).map(|quarter| first + quarter * QUARTER).collect();
        let walls = date(zone, "%a %F %H:%M", moments.iter().map(|moment| format!("@{moment}")));
        let is_open = |wall: &String| {
            let day = DAYS.iter().position(|day| wall.starts_with(day)).unwrap() as u64;
            let quarter = day * 96 + wall[15..17].parse::<u64>().unwrap() * 4 + wall[18..].parse::<u64>().unwrap() / 15;
            periods.iter().any(|(day, start, length)| (quarter + 7 * 96 - (*day as u64 * 96 + start)) % (7 * 96) < *length)
        };
        let open: Vec<_> = walls.iter().map(is_open).collect();
        for now in 0..240 {
            let next = (now..).find(|later| open[*later]).unwrap();
            let last_second = moments[now] + QUARTER - 1;
            prop_assert_eq!(window.next_open(moments[now], &clock, Spread::default()), Some(moments[next]));
            prop_assert_eq!(window.next_open(last_second, &clock, Spread::default()), Some(moments[next].max(last_second)));
            prop_assert_eq!(window.show(moments[now], &clock), Some(format!("{} {zone}", walls[now])));
        }
    }
}
