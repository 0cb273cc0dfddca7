//! After one edit of sshd_config, a second run finds nothing to do, and other keywords mean what they did.

use dscc_model::Value;

use super::super::{Desired, Directive, Keyword, MAIN_FILE};
use super::config::Config;
use super::edited_files;
use super::judge::Judge;
use crate::fuzz::with_instance;
use crate::linux::view::View;
use crate::prelude::provider::*;

thread_local! {
    /// It remembers sshd's defaults.
    static MACHINE: Machine = Machine::default();
}

pub fn sshd(input: &[u8]) {
    // An `Include` would bring in this machine's files.
    if String::from_utf8_lossy(input).lines().filter_map(Directive::parse).any(|line| line.is("Include")) {
        return;
    }
    let wishes: [&[(&str, Value)]; 5] = [
        &[("key", "MaxAuthTries".into()), ("value", "4".into())],
        &[("key", "MaxAuthTries".into()), ("state", "absent".into())],
        &[("key", "X11Forwarding".into()), ("value", "yes".into()), ("match", "User a".into())],
        &[("key", "DenyUsers".into()), ("includes", Value::list(["a"])), ("excludes", Value::list(["b"]))],
        &[("key", "Subsystem".into()), ("value", "sftp internal-sftp".into())],
    ];
    for wish in wishes {
        with_instance("SshdConfig", wish, |instance| {
            MACHINE.with(|machine| settles(machine, &Desired::of(instance).unwrap(), input));
        });
    }
}

fn settles(machine: &Machine, desired: &Desired, before: &[u8]) {
    let read = |bytes| Config::read(View::after(machine, MAIN_FILE, Some((MAIN_FILE, bytes))));
    let edit = |config: &Config| -> Result<_> {
        let judge = Judge::new(machine, desired, config)?;
        Ok(edited_files(&judge, &judge.scopes()?)?.pop().map(|(_, bytes)| bytes))
    };
    let bystander = |config: &Config| -> Vec<_> {
        let entries = config.entries(Keyword::named("Banner").unwrap());
        entries.iter().map(|entry| (entry.value.clone(), entry.condition.clone())).collect()
    };
    let Ok(old) = read(before) else { return };
    let Ok(Some(after)) = edit(&old) else { return };
    let new = read(&after).unwrap();
    let case = format!("{}: `{}` became `{}`", desired.key, before.escape_ascii(), after.escape_ascii());
    assert!(matches!(edit(&new), Ok(None)), "{case}");
    assert_eq!(bystander(&new), bystander(&old), "{case}");
}
