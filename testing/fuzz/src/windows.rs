//! Maintenance windows and time zones.

use std::time::Duration;

use dscc_model::window::{Clock, Spread, Window};

pub fn window(input: &[u8]) {
    let Ok(Some(window)) = Window::parse(&String::from_utf8_lossy(input)) else { return };
    if let Ok(clock) = window.zone.clock() {
        assert!(opens(&window, &clock));
    }
}

/// A zone's file, or its rule.
pub fn zone(input: &[u8]) {
    let window = Window::parse("Sun 01:00-03:00 local").unwrap().unwrap();
    for clock in [Clock::from_file("zone", input), Clock::from_rule(&String::from_utf8_lossy(input))] {
        clock.iter().for_each(|clock| _ = opens(&window, clock));
    }
}

/// A window never opens in the past, and is open at the moment that it gave.
fn opens(window: &Window, clock: &Clock) -> bool {
    // The Saturdays before Europe's clocks change in 2027.
    [1_806_148_800, 1_824_897_600].into_iter().all(|now| {
        let spread = Spread { turn: 40_000, reserve: Duration::from_secs(600) };
        let Some(moment) = window.next_open(now, clock, spread) else { return false };
        assert!(moment >= now && window.show(moment, clock).is_some());
        assert_eq!(window.next_open(moment, clock, Spread::default()), Some(moment));
        true
    })
}
