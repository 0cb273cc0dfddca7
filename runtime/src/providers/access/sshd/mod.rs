//! `SshdConfig`.

pub(super) mod config;
pub(super) mod program;
pub(super) mod reload;

mod edit;
mod judge;
mod listening;
mod options;

use dscc_model::builtins::access::sshd::Keyword;
use dscc_model::text;

use self::config::Config;
use self::judge::{Judge, Scope};
use self::listening::{Ports, Socket};
use super::{report, report_missing};
use crate::{Desired, Error, Findings, Machine, Provider, Result, Writer};

pub(super) struct SshdConfig;

impl Provider for SshdConfig {
    fn defers(&self) -> bool {
        true
    }

    fn test(&self, machine: &Machine, desired: &Desired, findings: &mut Findings) -> Result<()> {
        if program::installed(machine)?.is_none() {
            report_missing(desired, "sshd is not installed", findings);
            return Ok(());
        }
        let config = Config::current(machine)?;
        let judge = Judge::new(machine, desired, &config)?;
        let scopes = judge.scopes()?;
        for Scope { correction, phrase, condition, .. } in &scopes {
            report(
                findings,
                if condition.is_some() { "match" } else { "value" },
                correction.is_none(),
                phrase.clone(),
            );
        }
        if let Some(phrase) = judge.shadowing_block()? {
            findings.unfixable("match", phrase);
        }
        if let Some(phrase) = judge.overriding_option(&scopes[0])? {
            findings.unfixable("option", phrase);
        }
        if findings.has_drift() {
            for (path, edited) in edited_files(&judge, &scopes).unwrap_or_default() {
                let old = machine.lines(path)?.unwrap_or_default();
                findings.content_change(path, || (old.bytes().to_vec(), edited));
            }
        } else if judge.wish.keyword.name == "Port" {
            judge_ports_in_effect(machine, &config, findings)?;
        }
        Ok(())
    }

    /// The guard on each write validates it and asks for the reload.
    fn set(&self, writer: &Writer, desired: &Desired) -> Result<()> {
        let config = Config::current(writer)?;
        let judge = Judge::new(writer, desired, &config)?;
        let edited = edited_files(&judge, &judge.scopes()?)?;
        for (path, _) in &edited {
            if !writer.real_path(path)?.starts_with("/etc/") {
                return Err(Error::new(format!(
                    "{path} would have to change, but it is the distribution's file"
                )));
            }
        }
        edited.iter().try_for_each(|(path, content)| writer.write(path, content))?;
        if moves_listeners(judge.wish.keyword) { reload::renew_socket(writer) } else { Ok(()) }
    }

    fn finish(&self, writer: &Writer, note: &serde_json::Value) -> Result<()> {
        reload::finish(writer, note)
    }
}

fn edited_files<'a>(judge: &Judge<'a>, scopes: &[Scope]) -> Result<Vec<(&'a str, Vec<u8>)>> {
    edit::edited_files(judge.config, judge.wish.keyword, scopes, judge.desired.is_absent())
}

fn moves_listeners(keyword: &Keyword) -> bool {
    matches!(keyword.name, "Port" | "ListenAddress" | "AddressFamily")
}

/// `Port` can be right and still be overridden, by a `ListenAddress` or by a socket unit.
fn judge_ports_in_effect(machine: &Machine, config: &Config, findings: &mut Findings) -> Result<()> {
    let list = |ports: &Ports| text::join(ports, " and ");
    let named: Ports = config.global("Port").split(' ').filter_map(|port| port.parse().ok()).collect();
    let configured = listening::configured_ports(config);
    if configured != named {
        findings.unfixable(
            "port",
            format!("ListenAddress makes sshd listen on port {} instead", list(&configured)),
        );
    } else if let Some(socket) = Socket::active(machine)?.filter(|socket| socket.ports != named) {
        let phrase = format!("{} listens for sshd on port {} instead", socket.unit, list(&socket.ports));
        if Socket::follows_configuration(machine)? {
            findings.drift("port", phrase);
        } else {
            findings.unfixable("port", format!("{phrase}; set that unit's ListenStream in a drop-in"));
        }
    }
    Ok(())
}
