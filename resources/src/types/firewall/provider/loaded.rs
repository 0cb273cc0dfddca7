//! The rules that the kernel has now.

use std::rc::Rc;

use super::filter::{Ruleset, iptables, nft};
use crate::prelude::provider::*;
use crate::types::firewall::entry::Family;

pub(super) fn can_be_listed(machine: &Machine) -> bool {
    ["nft", "iptables-save"].iter().any(|name| machine.find_program(name).is_some())
}

/// iptables is asked only for what nft cannot show.
pub(super) fn read(machine: &Machine) -> Result<Rc<Ruleset>> {
    machine.cached("loaded", || {
        let (mut ruleset, mut needs_iptables) = (Ruleset::default(), true);
        if machine.find_program("nft").is_some() {
            let listed = machine.ask(Program::new("nft").args(["--json", "list", "ruleset"]))?.checked()?;
            let is_dormant = |table: &str| {
                let program = Program::new("nft").args(["--terse", "list", "table"]).args(table.split(' '));
                let listed = machine.ask(program)?.checked()?.stdout;
                Ok(listed.lines().any(|line| line.trim() == "flags dormant"))
            };
            let listing = nft::parse(&listed.stdout, &is_dormant)?;
            (ruleset, needs_iptables) = (listing.ruleset, listing.has_extensions);
        }
        for (family, stem) in [(Family::V4, "ip"), (Family::V6, "ip6")] {
            let save = |program: &str| {
                let output = machine.ask(Program::new(program))?.checked()?;
                Ok::<_, Error>(iptables::parse(&output.stdout, family))
            };
            let (modern, plain) = (format!("{stem}tables-nft-save"), format!("{stem}tables-save"));
            let is_split = machine.find_program(&modern).is_some();
            if needs_iptables && is_split {
                for table in save(&modern)? {
                    ruleset.tables.retain(|other| other.name != table.name);
                    ruleset.tables.push(table);
                }
            }
            // The tables of the older iptables are apart from those of nftables, and both filter.
            let names = machine.read_text(&format!("/proc/net/{stem}_tables_names"))?.unwrap_or_default();
            if !names.is_empty() {
                ruleset.tables.extend(save(&if is_split {
                    format!("{stem}tables-legacy-save")
                } else {
                    plain
                })?);
            }
        }
        Ok(ruleset)
    })
}
