//! Times an audit of the hardening baseline, on a booted Debian root that it has been applied to.
//!
//! Usage, as root: `hardening DSCC`. Times and memory include the programs that dscc asks, such as systemctl.

use std::fs;

use dscc_testkit::root::Root;
use dscc_testkit::{example, tool};

const ROUNDS: usize = 21;

fn main() {
    let dscc = std::env::args().nth(1).expect("usage: hardening DSCC");
    let root = Root::boot().expect("a throwaway root");
    for (name, path) in [("dscc", dscc.into()), ("gnu-time", tool("time").expect("GNU time"))] {
        root.write(&format!("/usr/local/bin/{name}"), fs::read(path).expect("a program"));
    }
    let source = example("hardening").display().to_string();
    // The root cannot install packages or change most of the kernel's settings, so a few rules fail there.
    let report = root.sh(&format!(
        "chmod +x /usr/local/bin/*
         dscc build '{source}' -o /srv >&2
         dscc apply /srv/Hardening.zip >/dev/null || true
         dscc test /srv/Hardening.zip --format json || true"
    ));
    let report: serde_json::Value = serde_json::from_str(&report).expect("a report");
    let rules = report["resources"].as_array().expect("resources");
    let compliant = rules.iter().filter(|rule| rule["status"] == "compliant").count();

    println!(
        "| Audit of {} hardening rules, {compliant} compliant | Median time | Peak memory |",
        rules.len()
    );
    println!("|---|--:|--:|");
    for (name, path) in [("From the package", "/srv/Hardening.zip"), ("From source", &source)] {
        let audit = format!("dscc test '{path}' >/dev/null");
        let times = root.sh(&format!(
            "for _ in $(seq {ROUNDS}); do
               start=${{EPOCHREALTIME/./}}; {audit} || true; echo $((${{EPOCHREALTIME/./}} - start))
             done | sort --numeric-sort"
        ));
        let kilobytes = root
            .sh(&format!("gnu-time --quiet --format=%M --output=/run/peak {audit} || true; cat /run/peak"));
        let thousands = |text: &str| text.trim().parse::<f64>().expect("a number") / 1000.0;
        let median = thousands(times.lines().nth(ROUNDS / 2).expect("a time for each round"));
        println!("| {name} | {median:.0} ms | {:.1} MB |", thousands(&kilobytes));
    }
}
