//! The one suite that every provider must pass, locally and under the PowerShell host: Test writes nothing,
//! one Set converges, a second run changes nothing, the change can be undone, and what is unreadable is unknown.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;

use crate::host::{Host, Mode, Order};
use crate::project::Outcome;
use crate::root;
use crate::vm::Vm;

const FOLDER: &str = "/run/conformance";
/// What changes by itself, or because PowerShell ran.
const NOISE: [&str; 6] = ["/proc", "/sys", "/dev", "/run", "/var/log", "/tmp"];
/// Most of a system's files are here, and listing them takes an emulated machine too long.
const UNWATCHED_IN_VM: [&str; 2] = ["/usr/lib", "/usr/share"];
/// Root without the right to read what its mode forbids.
const BLIND: [&str; 2] = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"];

/// One case. Run it within [`crate::root::inside`], or give it a `vm`. Manage nothing under /tmp or /run, which are not
/// watched.
#[derive(Default)]
pub struct Conformance<'a> {
    /// The `dscc` under test.
    pub dscc: &'a str,
    /// Declarations for the top of the file, such as a `resource`.
    pub types: &'a str,
    /// The body of a configuration.
    pub resources: &'a str,
    /// A script that leaves the machine drifted, from a fresh root and again from the converged state.
    pub drift: &'a str,
    /// A script that checks the converged state with the system's own tools.
    pub verify: &'a str,
    /// A script that makes the converged state unreadable, to root without its override: `chmod 0 FILE`.
    /// Empty only for resources that read nothing which can be hidden.
    pub hide: &'a str,
    /// Why `removed = "revert"` cannot bring back the state that `drift` leaves in a fresh root. Without a reason, it must.
    pub not_undone: &'a str,
    /// More paths that may change by themselves, such as a package manager's cache.
    pub noise: &'a [&'a str],
    /// The machine to run in, in place of a root. PowerShell is too slow there, so the host's part is left out.
    pub vm: Option<&'a Vm>,
}

impl Conformance<'_> {
    #[track_caller]
    pub fn check(&self) {
        assert!(!self.verify.is_empty(), "a case must check the result with something other than dscc");
        self.sh(&format!("mkdir -p {FOLDER}/home"));
        let source = format!(
            "{}\nconfiguration Case {{\nplatform = \"linux\"\nversion = \"1.0.0\"\n{}\n}}\n",
            self.types, self.resources
        );
        if let Some(vm) = self.vm {
            vm.write(&format!("{FOLDER}/main.dsc"), source);
        } else {
            std::fs::write(format!("{FOLDER}/main.dsc"), source).expect("a source file");
            self.sh(&format!("'{}' build {FOLDER}", self.dscc));
        }

        self.sh(self.drift);
        if self.not_undone.is_empty() {
            self.check_undoing();
        }
        self.check_locally();
        self.check_under_the_host();
        if !self.hide.is_empty() {
            self.check_unreadable();
        }
    }

    #[track_caller]
    fn check_undoing(&self) {
        let before = self.run(&[], "test");
        assert_eq!(self.run(&[], "apply").0, 0);
        let source = "configuration Case {\nplatform = \"linux\"\nversion = \"1.0.0\"\nremoved = \"revert\"\nCheck c { assert = true }\n}";
        let dscc = if self.vm.is_some() {
            "dscc".into()
        } else {
            format!("DSCC_STATE_DIR={} '{}'", state(), self.dscc)
        };
        self.sh(&format!("echo '{source}' > {FOLDER}/undo.dsc; {dscc} apply {FOLDER}/undo.dsc"));
        let mut after = self.run(&[], "test");
        // The history rightly remembers the correction.
        for resource in after.1["resources"].as_array_mut().expect("resources") {
            resource.as_object_mut().expect("a resource").remove("corrections");
        }
        assert_eq!(after.1["resources"], before.1["resources"], "undoing must bring back what was there");
    }

    #[track_caller]
    fn check_locally(&self) {
        let (exit, report) = self.changing_nothing("test", || self.run(&[], "test"));
        assert_eq!(exit, 3, "test must find the drift: {report:#}");

        let (exit, report) = self.run(&[], "apply");
        assert!(exit == 0 && statuses(&report).contains("corrected"), "one apply must converge: {report:#}");
        self.sh(self.verify);

        for verb in ["apply", "test"] {
            let (exit, report) = self.changing_nothing(verb, || self.run(&[], verb));
            let is_settled = statuses(&report)
                .iter()
                .all(|status| ["compliant", "waived", "not_applicable"].contains(status));
            assert!(exit == 0 && is_settled, "{verb} after converging must find nothing to do: {report:#}");
        }
    }

    #[track_caller]
    fn check_under_the_host(&self) {
        let Some(host) = self.host() else { return };
        self.sh(self.drift);
        let audit = self.changing_nothing("the host's audit", || host.run(Mode::Audit, Order::ByInstance));
        audit.assert_clean();
        assert!(!audit.compliant(), "the host must find the drift: {audit:#?}");

        let fix = host.run(Mode::Apply, Order::Passes);
        fix.assert_clean();
        assert!(fix.compliant(), "one run of the host must converge: {fix:#?}");
        self.sh(self.verify);

        let again =
            self.changing_nothing("the host's second run", || host.run(Mode::Apply, Order::ByInstance));
        again.assert_clean();
        assert!(
            again.instances.iter().all(|instance| instance.tested),
            "nothing may be left to set: {again:#?}"
        );
    }

    #[track_caller]
    fn check_unreadable(&self) {
        self.sh(self.hide);
        let (exit, report) = self.changing_nothing("test", || self.run(&BLIND, "test"));
        assert!(exit == 1 && statuses(&report).contains("unknown"), "unreadable must be unknown: {report:#}");
        let Some(host) = self.host() else { return };
        let audit = host.prefix(BLIND).run(Mode::Audit, Order::Passes);
        audit.assert_clean();
        assert!(!audit.compliant(), "unreadable must not pass under the host: {audit:#?}");
    }

    #[track_caller]
    fn run(&self, prefix: &[&str], verb: &str) -> (i32, Value) {
        let Outcome { exit, stdout, stderr } = self.dscc(prefix, verb);
        assert!(stderr.is_empty(), "dscc {verb} wrote on stderr: {stderr}");
        let report: Value = serde_json::from_str(&stdout).expect("a JSON report");
        for resource in report["resources"].as_array().expect("resources") {
            assert!(
                resource["reasons"][0]["phrase"].as_str().is_some_and(|it| !it.is_empty()),
                "no reason: {resource}"
            );
        }
        (exit, report)
    }

    #[track_caller]
    fn dscc(&self, prefix: &[&str], verb: &str) -> Outcome {
        if let Some(vm) = self.vm {
            return vm.run(&format!("{} dscc {verb} {FOLDER} --format json", prefix.join(" ")));
        }
        let zip = format!("{FOLDER}/dist/Case.zip");
        let words = [prefix, &[self.dscc, verb, &zip, "--format", "json"]].concat();
        let output = Command::new(words[0]).args(&words[1..]).env("DSCC_STATE_DIR", state()).output();
        let output = output.expect("dscc starts");
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let exit = output.status.code().expect("an exit status");
        Outcome { exit, stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        match self.vm {
            Some(vm) => vm.sh(script),
            None => root::sh(script),
        }
    }

    fn host(&self) -> Option<Host> {
        if self.vm.is_some() {
            return None;
        }
        let host = Host::new(format!("{FOLDER}/dist/Case.zip"))?.env("DSCC_STATE_DIR", state());
        Some(host.env("HOME", format!("{FOLDER}/home")))
    }

    #[track_caller]
    fn changing_nothing<T>(&self, what: &str, run: impl FnOnce() -> T) -> T {
        let before = self.snapshot();
        let result = run();
        let after = self.snapshot();
        let changed: Vec<_> = before.symmetric_difference(&after).take(20).collect();
        assert!(changed.is_empty(), "{what} changed the machine: {changed:#?}");
        result
    }

    /// Any write, rename or change of owner or mode moves a file's ctime.
    fn snapshot(&self) -> BTreeSet<String> {
        let unwatched: &[&str] = if self.vm.is_some() { &UNWATCHED_IN_VM } else { &[] };
        let shared = [crate::workspace().to_owned(), crate::tools_dir()];
        let own = NOISE.iter().chain(self.noise).chain(unwatched);
        let pruned =
            own.map(|path| (*path).to_owned()).chain(shared.iter().map(|path| path.display().to_string()));
        let pruned: String = pruned.map(|path| format!("-path '{path}' -prune -o ")).collect();
        self.sh(&format!(r"find / -xdev {pruned} -printf '%p %s %C@\n'")).lines().map(str::to_owned).collect()
    }
}

fn state() -> String {
    format!("{FOLDER}/state")
}

fn statuses(report: &Value) -> BTreeSet<&str> {
    report["resources"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|resource| resource["status"].as_str())
        .collect()
}
