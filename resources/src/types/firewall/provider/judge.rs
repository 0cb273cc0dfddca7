//! Judging a rule set against an instance.

use super::filter::Ruleset;
use super::lifelines::is_reachable;
use super::probes::{Answer, Direction, Prober};
use super::wishes::{Wishes, policy};
use crate::types::firewall::Firewall;
use crate::types::firewall::entry::Verdict;

/// One thing that an instance asks of the rules, with its answer.
pub(super) struct Point {
    pub object: String,
    pub property: &'static str,
    pub wanted: Verdict,
    pub answer: Answer,
}

/// `loaded` tells whether SSH is in use, and `ruleset` is what is judged.
pub(super) fn points(
    prober: &Prober,
    firewall: &Firewall,
    wishes: &Wishes,
    loaded: &Ruleset,
    ruleset: &Ruleset,
) -> Vec<Point> {
    let mut points = Vec::new();
    let mut add =
        |object: String, property, wanted, answer| points.push(Point { object, property, wanted, answer });
    for direction in Direction::BOTH {
        if let Some(wanted) = policy(firewall, direction) {
            let object = format!("{} traffic that no rule names", direction.word());
            add(object, direction.word(), wanted, prober.policy(ruleset, direction, wanted));
        }
    }
    let denies = policy(firewall, Direction::Incoming) == Some(Verdict::Deny);
    if denies {
        add(
            "the traffic of established connections".into(),
            Firewall::incoming,
            Verdict::Allow,
            prober.replies(ruleset),
        );
    }
    if denies || firewall.guard_loopback {
        add("loopback traffic".into(), Firewall::guard_loopback, Verdict::Allow, prober.loopback(ruleset));
    }
    for entry in &wishes.own {
        let object = if entry.ports.is_some() {
            format!("port {entry}")
        } else {
            entry.to_string().replace("all", "traffic")
        };
        add(object, entry.verdict.word(), entry.verdict, prober.entry(ruleset, entry));
    }
    // A machine whose SSH is closed stays so. Where it is open, it must be wherever sshd listens or is about to.
    let public = prober.interfaces.public();
    if wishes.ssh_ports.iter().any(|entry| is_reachable(prober, loaded, entry, &public)) {
        for entry in wishes.ssh.iter().filter(|entry| !is_reachable(prober, ruleset, entry, &public)) {
            add(
                format!("sshd's port {entry}"),
                Firewall::keep_open,
                Verdict::Allow,
                prober.entry(ruleset, entry),
            );
        }
    }
    points
}
