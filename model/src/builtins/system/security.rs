//! `AuditRules` and `SELinux`.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::audit_rule::Rule;
use super::{check_words, entries, is_word};
use crate::builtins::{Builtin, common};
use crate::claims::{CONTENT, Claim, KIND, LINES, Object, Want};
use crate::{Problem, Properties, Property, Type};

pub const SELINUX_CONFIG: &str = "/etc/selinux/config";
/// The properties that are lines of that file, with their keys there.
pub const SELINUX_KEYS: [(&str, &str); 2] = [("mode", "SELINUX"), ("policy", "SELINUXTYPE")];

pub fn rules_path(name: &str) -> String {
    format!("/etc/audit/rules.d/{name}.rules")
}

/// augenrules moves `-D` to the very top. Without one, loading stops at the first rule that is already there.
pub fn rules_file(rules: &[&str]) -> String {
    ["## Managed by dscc.", "-D"].iter().chain(rules).flat_map(|line| [line, "\n"]).collect()
}

/// The file for rules that the kernel could not try. A rule that it refuses at boot would end the loading, and so
/// lose every later rule and the lock; `-c` has auditctl go on.
pub fn untried_rules_file(rules: &[&str]) -> String {
    rules_file(&[&["-c"], rules].concat())
}

/// Whether an instance has `-e 2`, after which the kernel's rules cannot change until a boot.
pub fn locks_rules(properties: &Properties) -> bool {
    let lock = Ok(Rule::Setting { name: "enabled", value: 2 });
    properties.texts("rules").unwrap_or_default().into_iter().any(|line| Rule::parse(line) == lock)
}

pub(super) fn audit_rules() -> Builtin {
    Builtin {
        details: "The file `/etc/audit/rules.d/NAME.rules` must hold exactly these rules, with mode 0640, and the \
            kernel must have each of them loaded, with auditing on. Rules are compared by meaning, since \
            `auditctl -l` respells them; give accounts other than root by number. Their form is checked when the \
            package is built.\n\n\
            Set runs `augenrules --load`, which replaces all loaded rules with those in the folder. If the kernel \
            refuses one, the old file is put back and loaded. An instance with `-e 2` is set after the others. \
            Once that has locked the rules, the kernel \
            can try no new one, and the report says that a reboot is needed. A rule with an unknown system call, \
            or with a watch in a missing folder, is then refused. The others are written below a line `-c`, so \
            that one which fails at boot does not stop the rest from loading.\n\n\
            Tested with the real augenrules, auditctl and auditd on Debian 12's kernel, across a reboot.",
        example: r#"AuditRules identity {
  name  = "50-identity"
  rules = [
    "-w /etc/passwd -p wa -k identity",
    "-a always,exit -F arch=b64 -S sethostname,setdomainname -k hostname",
  ]
}"#,
        properties: vec![
            Property::key(
                "name",
                Type::String,
                "The file's name without `.rules`. Files load in name order.",
            ),
            common::state(),
            Property::optional(
                "rules",
                Type::list(Type::String),
                "The rules, in auditctl's form, one an item.",
            ),
        ],
        check: check_rules,
        claims: rules_claims,
        ..Builtin::new("AuditRules", "A file of audit rules, and those rules in the running kernel.")
    }
}

fn check_rules(properties: &Properties, problems: &mut Vec<Problem>) {
    check_words(properties, "name", "a file's name", "-_.", problems);
    if properties.text("name").is_some_and(|name| name.ends_with(".rules")) {
        problems.push(Problem::at("name", "leave out `.rules`, which is added"));
    }
    common::check_required_when_present(properties, "rules", problems);
    common::check_unset_when_absent(properties, &["rules"], problems);
    common::check_single_line(properties, &["rules"], problems);
    let mut seen = HashSet::new();
    for line in properties.texts("rules").unwrap_or_default() {
        let message = match Rule::parse(line) {
            Err(error) => format!("in the rule `{line}`: {error}"),
            Ok(Rule::Filter(filter)) if !seen.insert(filter.clone()) => {
                format!("the rule `{line}` repeats an earlier one, which the kernel refuses")
            }
            Ok(_) => continue,
        };
        problems.push(Problem::at("rules", message));
    }
}

fn rules_claims(properties: &Properties) -> Vec<Claim<'_>> {
    let (Some(name), Some(state)) = (properties.text("name"), properties.text("state")) else {
        return Vec::new();
    };
    let file = Object::path(rules_path(name));
    let kind = if properties.is_absent() { state } else { "file" };
    let mut claims = vec![file.claim("name", KIND, Want::Is(kind.into()))];
    let Some(rules) = properties.texts("rules") else { return claims };
    claims.push(file.claim("rules", CONTENT, Want::Is(rules_file(&rules).into())));
    claims.push(file.claim("rules", "mode", Want::Is("0640".into())));
    for line in rules {
        if let Ok(Rule::Setting { name, value }) = Rule::parse(line) {
            let want = Want::Is(value.to_string().into());
            claims.push(Object::new("audit setting", name).claim("rules", "value", want));
        }
    }
    claims
}

/// The protocol and the ports of `"tcp/2222"` or `"udp/5000-5010"`.
pub fn port_range(text: &str) -> Option<(&str, RangeInclusive<u16>)> {
    let (protocol, ports) = text.split_once('/')?;
    let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
    let range = first.parse().ok()?..=last.parse().ok()?;
    let is_valid =
        ["tcp", "udp", "sctp", "dccp"].contains(&protocol) && !range.is_empty() && *range.start() > 0;
    is_valid.then_some((protocol, range))
}

pub(super) fn selinux() -> Builtin {
    Builtin {
        details: "The mode and each boolean must be right both now and after a boot, and a kernel argument that \
            overrides the mode is named in the reason. Booleans and ports need `semanage`.\n\n\
            Turning SELinux on or off, or changing the policy, takes a reboot, and the report says so. Turning it \
            on or changing the policy also has the files relabelled at that boot, which is permissive even if you \
            ask for `enforcing`: wrong labels could stop it. The resource stays drifted until the first correcting \
            run after that boot, which enforces. A policy that is not installed is never \
            configured, since the machine would not start. A machine without SELinux satisfies \
            `mode = \"disabled\"` and nothing else.\n\n\
            Tested with the real semanage and Debian 12's policy and kernel, across a reboot. The boot that \
            relabels files was not tested.",
        example: r#"SELinux enforcing {
  mode     = "enforcing"
  booleans = { httpd_can_network_connect = true }
  ports    = { "tcp/2222" = "ssh_port_t" }
}"#,
        properties: vec![
            Property::optional("mode", Type::one_of(&["enforcing", "permissive", "disabled"]), "The mode."),
            Property::optional("policy", Type::String, "The policy, such as `targeted`."),
            Property::optional(
                "booleans",
                Type::map(Type::Bool),
                "Booleans, by name. Others are left alone.",
            ),
            Property::optional(
                "ports",
                Type::map(Type::String),
                "The type of each port, such as `tcp/2222`, or range, such as `udp/5000-5010`.",
            ),
        ],
        at_least_one_of: &["mode", "policy", "booleans", "ports"],
        check: check_selinux,
        claims: selinux_claims,
        ..Builtin::new("SELinux", "SELinux's mode, policy, booleans and port types.")
    }
}

fn check_selinux(properties: &Properties, problems: &mut Vec<Problem>) {
    check_words(properties, "policy", "a policy's name", "-_", problems);
    for (name, _) in entries(properties, "booleans").filter(|(name, _)| !is_word(name, "_")) {
        problems.push(Problem::at("booleans", format!("{name:?} is not a boolean's name")));
    }
    for (port, label) in entries(properties, "ports") {
        if port_range(port).is_none() {
            problems.push(Problem::at("ports", format!("{port:?} is not a port such as \"tcp/2222\"")));
        }
        if !is_word(&label.to_text(), "_") {
            problems.push(Problem::at("ports", format!("{label} is not a type such as \"ssh_port_t\"")));
        }
    }
    if properties.text("mode") == Some("disabled") {
        let given = ["booleans", "ports"].into_iter().filter(|name| properties.value(name).is_some());
        problems.extend(given.map(|name| Problem::at(name, format!("`{name}` needs SELinux to be on"))));
    }
}

fn selinux_claims(properties: &Properties) -> Vec<Claim<'_>> {
    let (selinux, config) = (Object::new("security module", "SELinux"), Object::path(SELINUX_CONFIG));
    let mut claims = Vec::new();
    for (property, key) in SELINUX_KEYS {
        let Some(value) = properties.text(property) else { continue };
        claims.extend(selinux.exact(properties, property));
        let line = format!("{key}={value}");
        let own = line.clone();
        let is_rival = Box::new(move |other: &str| other != own && other.starts_with(&format!("{key}=")));
        claims.push(config.claim(property, LINES, Want::Excludes { prefix: key.into(), test: is_rival }));
        let has_line =
            move |content: &crate::Value| content.to_text().lines().any(|other| other.trim() == line);
        claims.push(config.claim(property, CONTENT, Want::meets(has_line)));
    }
    for (property, noun) in [("booleans", "boolean"), ("ports", "port")] {
        claims.extend(entries(properties, property).map(|(name, value)| {
            selinux.claim(property, format!("{noun} `{name}`"), Want::Is(value.clone()))
        }));
    }
    claims
}
