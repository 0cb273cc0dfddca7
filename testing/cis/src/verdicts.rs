//! The lines that the check prints, each as soon as it is known.

use std::process::ExitCode;

#[derive(Default)]
pub struct Verdicts {
    any_failed: bool,
}

impl Verdicts {
    pub fn require(&mut self, holds: bool, claim: &str) {
        self.any_failed |= !holds;
        println!("- {}: {claim}", if holds { "ok" } else { "FAILED" });
    }

    /// A claim that holds when nothing speaks against it.
    pub fn require_none(&mut self, faults: impl IntoIterator<Item = String>, claim: &str) {
        let faults: Vec<String> = faults.into_iter().collect();
        self.require(faults.is_empty(), claim);
        for fault in faults {
            println!("  - {}", fault.trim().replace('\n', "\n    "));
        }
    }

    pub fn exit_code(&self) -> ExitCode {
        if self.any_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}
