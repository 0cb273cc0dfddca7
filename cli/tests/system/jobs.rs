//! `Command` and `Cron` pass only for a job that was done, or will be.

use dscc_testkit::root::{inside, inside_booted};
use proptest::prelude::*;

use crate::{apply, audit, project, sh};

#[test]
fn a_command_passes_only_after_a_run_that_ended_well() {
    inside(|| {
        let job = r#"Command c { run = ["sh", "/run/job"], creates = "/opt/app" }"#;
        proptest!(dscc_testkit::seeded(8), |(runs in prop::collection::vec((any::<bool>(), 0..2), 1..4))| {
            sh("rm -rf /opt/app /run/done");
            let project = project(job);
            for (makes, exit) in runs {
                let make = if makes { "mkdir -p /opt/app" } else { ":" };
                sh(&format!("echo '{make}; [ {exit} = 0 ] && [ -e /opt/app ] && touch /run/done; exit {exit}' >/run/job"));
                project.report("apply");
                prop_assert_eq!(project.report("test").exit == 0, sh("ls /run").lines().any(|name| name == "done"));
            }
        });
    });
}

#[test]
fn a_daemon_outlives_a_command_that_succeeds_and_can_still_print() {
    inside(|| {
        sh(
            r"echo '(until [ -e /run/go ]; do sleep 0.05; done; echo hello; touch /run/alive) & touch /run/started' >/run/job",
        );
        apply(r#"Command c { run = ["sh", "/run/job"], creates = "/run/started" }"#).has("c=corrected");
        sh("touch /run/go; timeout 60 sh -c 'until [ -e /run/alive ]; do sleep 0.05; done'");
    });
}

#[test]
fn a_job_is_written_only_if_cron_takes_it() {
    inside(|| {
        let field = r"(\*|\*|\*|\*/[0-9]|[0-9]|[1-3]-[2-7]|[1-5],[1-6][0-2]|mon)";
        let schedule = format!(r"@daily|@reboot|({field} ){{4}}{field}");
        proptest!(dscc_testkit::seeded(24), |(schedule in prop::string::string_regex(&schedule).unwrap(), length in 990..998_usize)| {
            sh("rm -f /etc/cron.d/dscc-a");
            let value = "x".repeat(length);
            let applied = apply(&format!(r#"Cron a {{ name = "a", schedule = "{schedule}", command = "true", env = {{ L = "{value}" }} }}"#));
            sh(if applied.exit == 0 { "crontab -n /etc/cron.d/dscc-a" } else { "test ! -e /etc/cron.d/dscc-a" });
            prop_assert!(applied.exit == 0 || !schedule.starts_with('@') || length > 994, "{applied}");
        });
    });
}

#[test]
fn a_job_that_would_never_run_does_not_pass() {
    inside_booted(|| {
        let job = r#"Cron a { name = "a", schedule = "@daily", command = "true", user = "daemon" }"#;
        apply(job).has("a=corrected");
        sh("ln /etc/cron.d/dscc-a /etc/second");
        apply(job).has("a=corrected");
        sh("chage --expiredate 1 daemon; systemctl stop cron");
        audit(job).has("a=drifted").says("user daemon is expired").says("the cron daemon is inactive");
        audit(&job.replace("@daily", "0 0 30 feb *")).exits(1).says("would never run");
    });
}
