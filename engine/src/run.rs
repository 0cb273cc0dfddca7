//! Tells one run of the agent from the next. The agent does not say where a run starts, and may make each call
//! from a new process, so this record of the calls is kept on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use dscc_model::text;
use serde::{Deserialize, Serialize};

use crate::answers::Answers;
use crate::protocol::Verb;

/// Calls of one run are seconds apart, and runs at least 15 minutes.
const LONGEST_PAUSE_SECONDS: u64 = 300;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub digest: String,
    /// The text that Azure bound to each property of the parameters' instance.
    pub values: BTreeMap<String, String>,
    /// When the last call was answered, in seconds since 1970.
    pub answered_at: u64,
    /// Those of this run's audit, and then those of its apply.
    pub answers: Option<Answers>,
    pub has_thrown: bool,
    /// Some instances were answered before this run's values arrived, and so with other values.
    pub is_bound_late: bool,
    /// The keys of the instances that have had any call, a Set, and a Get that will not be repeated.
    called: BTreeSet<String>,
    set: BTreeSet<String>,
    got: BTreeSet<String>,
}

/// What a call needs before it can be answered.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Audit,
    Apply,
}

impl Run {
    /// Two assignments of one package differ in their parameters, and in the folder that each is unpacked in.
    pub fn record_name(module: &Path) -> String {
        let folder = module.canonicalize().unwrap_or_else(|_| module.into());
        format!("agent/{}.run.json", &text::sha256(folder.as_os_str().as_encoded_bytes())[..16])
    }

    /// Notes the values of the parameters' instance, whose key is given. Other values make another run, unless
    /// this one has begun without that instance.
    pub fn bind(&mut self, key: &str, values: &BTreeMap<String, String>) {
        if self.values == *values {
            return;
        }
        self.values = values.clone();
        if self.called.is_empty() || self.called.contains(key) {
            *self = self.next();
        } else {
            (self.is_bound_late, self.answers) = (true, None);
            self.set.clear();
        }
    }

    /// Notes a call. Within a run an instance is tested, perhaps set, and read, in that order; it may also be
    /// read before the first Set. A call that does not fit that starts the next run.
    pub fn enter(&mut self, verb: Verb, key: &str, now: u64) -> Option<Work> {
        let starts_a_run = match verb {
            Verb::Test => self.called.contains(key),
            Verb::Set => self.set.contains(key) || (!self.set.is_empty() && self.got.contains(key)),
            Verb::Get => self.got.contains(key),
        };
        if starts_a_run || now.abs_diff(self.answered_at) > LONGEST_PAUSE_SECONDS {
            *self = self.next();
        }
        let is_first_set = verb == Verb::Set && self.set.is_empty();
        self.called.insert(key.into());
        match verb {
            Verb::Test => {}
            Verb::Set => drop(self.set.insert(key.into())),
            Verb::Get => drop(self.got.insert(key.into())),
        }
        if is_first_set {
            // An agent that has read this instance already makes whole passes, and will read them all again.
            if self.got.contains(key) {
                self.got.clear();
            }
            Some(Work::Apply)
        } else if self.answers.is_none() {
            Some(Work::Audit)
        } else {
            None
        }
    }

    /// A run that has had no call yet. It keeps the values, since its first call may not bring them.
    pub fn next(&self) -> Self {
        Self { digest: self.digest.clone(), values: self.values.clone(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes calls such as `Ta Sa Ga`, where `-` is a long pause, and marks those that audit (`?`) or apply (`!`).
    fn marked(calls: &str) -> String {
        let (mut run, mut now) = (Run::default(), 1_000_000);
        let mark = |call: &str| {
            let verb = match &call[..1] {
                "T" => Verb::Test,
                "S" => Verb::Set,
                "G" => Verb::Get,
                _ => {
                    now += 900;
                    return call.to_owned();
                }
            };
            let work = run.enter(verb, &call[1..], now);
            (run.answers, run.answered_at) = (Some(Answers::default()), now);
            [call, work.map_or("", |work| if work == Work::Audit { "?" } else { "!" })].concat()
        };
        text::join(calls.split(' ').map(mark), " ")
    }

    #[test]
    fn each_run_has_one_audit_and_at_most_one_apply_whatever_came_before() {
        let whole = [
            "Ta? Ga Tb Gb",
            "Ta? Tb Ga Gb",
            "Tb? Ta Gb Ga",
            "Ta? Sa! Ga Tb Sb Gb",
            "Ta? Ga Tb Sb! Gb",
            "Ta? Tb Sa! Sb Ga Gb",
            "Ta? Tb Ga Gb Sa! Sb Ga Gb",
            "Ga? Gb",
        ];
        let mut histories: Vec<_> =
            whole.iter().flat_map(|it| whole.map(|next| format!("{it} {next}"))).collect();
        // Runs that a Set or a timeout cut short, and Sets with no Test before them.
        histories.extend(
            [
                "Ta? Sa! Ta? Sa!",
                "Ta? Tb Ga Gb Sb! Ta? Tb",
                "Ta? - Tb? Gb",
                "Ta? Sa! Ga Tb Gb Sb! Gb",
                "Sa! Sa!",
            ]
            .map(String::from),
        );
        for history in histories {
            assert_eq!(marked(&history.replace(['?', '!'], "")), history);
        }
    }
}
