//! `Firewall`.

pub mod entry;
#[cfg(linux_providers)]
pub(crate) mod provider;

use self::entry::{Entry, Verdict};
use crate::prelude::schema::*;

resource_type! {
    /// Open and closed ports, through nftables, ufw or firewalld. Several instances add up.
    pub struct Firewall<'a> {
        /// What must be open, such as `"443/tcp"`, `"8000-8100/udp"`, `"5432/tcp from 10.0.0.0/8"` or
        /// `"all from 10.0.0.4"`.
        allow: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// What must be closed, in the same form.
        deny: Option<Vec<&'a str>> = optional(Type::list(Type::String)),
        /// What becomes of a connection to this machine that no rule names. `"keep"` leaves that as it is.
        incoming: &'a str = optional(policy()).with_default("deny"),
        /// The same, for what this machine routes for others. A container runtime's traffic is left to its own rules.
        forwarded: &'a str = optional(policy()).with_default("keep"),
        /// Whether packets from outside that claim a loopback address must be dropped.
        guard_loopback: bool = optional(Type::Bool).with_default(false),
        /// What no change may cut off; by default both. Leaving one out, in any instance, lifts that protection.
        keep_open: Option<Vec<&'a str>> = optional(Type::list(Type::one_of(&["ssh", "azure"]))),
        /// The firewall to work through. `"auto"` takes the one that is on, or else the first that is installed.
        backend: &'a str = optional(Type::one_of(&["auto", "nftables", "ufw", "firewalld"])).with_default("auto"),
        /// `"absent"` takes the entries of `allow` and `deny` out of the firewall's own list, whatever then
        /// becomes of those ports. `"off"` turns ufw or firewalld off, or takes dscc's rules out of nftables.
        state: &'a str = optional(Type::one_of(&["present", "absent", "off"])).with_default("present"),
    }
}

/// The kinds of object that instances claim. The record of changes is tied to these.
pub(crate) const WHOLE: (&str, &str) = ("firewall", "of the machine");
pub(crate) const ENTRY: &str = "firewall entry";
/// What `keep_open` holds when it is left out.
pub(crate) const LIFELINES: [&str; 2] = ["ssh", "azure"];
const MOST_ENTRIES: usize = 1000;

fn policy() -> Type {
    Type::one_of(&["deny", "allow", "keep"])
}

pub(crate) fn schema() -> Builtin {
    // The port that sshd leaves can be closed only once it has moved.
    Builtin { check, claims, follows_reloads: true, ..Firewall::declaration(&[Platform::Linux]) }
}

/// The entries that an instance gives or implies, as far as they are known and well formed.
pub(crate) fn entries(properties: &Properties) -> Vec<Entry> {
    let mut entries = Vec::new();
    for verdict in Verdict::BOTH {
        let texts = common::items(properties, verdict.word());
        entries.extend(texts.into_iter().filter_map(|text| Entry::parse(verdict, text).ok()));
    }
    if guards_loopback(properties) {
        entries.extend(Entry::spoofed_loopback());
    }
    entries
}

fn guards_loopback(properties: &Properties) -> bool {
    properties.value(Firewall::guard_loopback) == Some(&Value::Bool(true))
}

fn check(properties: &Properties, problems: &mut Vec<Problem>) {
    for verdict in Verdict::BOTH {
        let (name, texts) = (verdict.word(), common::items(properties, verdict.word()));
        if texts.len() > MOST_ENTRIES {
            return problems.push(Problem::at(name, format!("it can hold at most {MOST_ENTRIES} entries")));
        }
        for text in texts {
            if let Err(cause) = Entry::parse(verdict, text) {
                problems.push(Problem::at(name, format!("{text:?} is wrong: {cause}")));
            }
        }
    }
    let (state, entries) = (properties.text(Firewall::state), entries(properties));
    if state == Some("present") {
        let keeps = |name| properties.text(name) == Some("keep");
        let has_late =
            common::any_late(properties, &[Firewall::allow, Firewall::deny, Firewall::guard_loopback]);
        if problems.is_empty()
            && entries.is_empty()
            && !has_late
            && keeps(Firewall::incoming)
            && keeps(Firewall::forwarded)
        {
            problems.push(Problem::whole("it asks for nothing; give it an entry or a policy"));
        }
        for denied in entries.iter().filter(|entry| entry.verdict == Verdict::Deny) {
            if let Some(allowed) = entries.iter().find(|other| other.contradicts(denied)) {
                let message =
                    format!("`{denied}` is denied and `{allowed}` is allowed, and neither is narrower");
                problems.push(Problem::at(Firewall::deny, message));
            }
        }
    } else if let Some(state) = state {
        let has_policy = properties.text(Firewall::incoming) == Some("allow")
            || matches!(properties.text(Firewall::forwarded), Some("allow" | "deny"));
        if has_policy || (state == "off" && !entries.is_empty()) {
            let takes = if state == "off" { "no rules" } else { "no `incoming` or `forwarded`" };
            problems.push(Problem::at(Firewall::state, format!("with {state:?}, an instance takes {takes}")));
        }
    }
}

fn claims(properties: &Properties) -> Vec<Claim<'_>> {
    let (whole, mut claims) = (Object::new(WHOLE.0, WHOLE.1), Vec::new());
    let Some(state) = properties.text(Firewall::state) else { return claims };
    let is_present = state == "present";
    if state != "absent" {
        claims.extend(whole.exact(properties, Firewall::state));
    }
    if is_present {
        for name in [Firewall::incoming, Firewall::forwarded, Firewall::backend] {
            if !matches!(properties.text(name), Some("keep" | "auto")) {
                claims.extend(whole.exact(properties, name));
            }
        }
        // What was opened as a lifeline stays for as long as any instance does.
        claims.extend(LIFELINES.map(|name| whole.claim(Firewall::keep_open, name, Want::meets(|_| true))));
    }
    for entry in entries(properties) {
        let (object, own) = (Object::new(ENTRY, entry.to_string()), entry.verdict.word());
        claims.push(object.claim(own, own, Want::Is(Value::Bool(is_present))));
        if is_present {
            claims.push(object.claim(own, entry.verdict.opposite().word(), Want::Is(Value::Bool(false))));
        }
    }
    claims
}
