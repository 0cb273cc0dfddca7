//! `Service`, against a booted systemd.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::root::{inside, inside_booted};

use crate::{apply, audit, project, sh, suite};

#[test]
fn service_conforms() {
    inside_booted(|| {
        sh("make_unit demo; systemctl stop rsyslog syslog.socket");
        Conformance {
            resources: r#"Service on { name = "demo", running = true, enabled = true }
                          Service off { name = "cron", running = false, enabled = false, masked = true }"#,
            drift: "systemctl disable --now demo; systemctl unmask cron; systemctl enable --now cron",
            verify: "systemctl is-active demo; systemctl is-enabled demo
                     [ \"$(systemctl is-active cron; systemctl is-enabled cron)\" = $'inactive\\nmasked' ]",
            hide: "chmod 0 /run/systemd/private /run/dbus/system_bus_socket",
            ..suite()
        }
        .check();
    });
}

#[test]
fn a_missing_unit_is_stopped_but_not_running() {
    inside_booted(|| {
        let units = r#"Service stopped { name = "rhnsd", running = false, enabled = false }
                       Service running { name = "absent", running = true }
                       Service optional { name = "optional", running = true, if_missing = "pass" }
                       Service masked { name = "future", masked = true }"#;
        audit(units)
            .has("stopped=compliant running=drifted optional=compliant masked=drifted")
            .says("does not exist");
        apply(units).has("stopped=compliant running=failed optional=compliant masked=corrected");
    });
}

#[test]
fn masked_static_and_alias_units() {
    inside_booted(|| {
        let masked = r#"Service a { name = "cron", running = false, enabled = false, masked = true }"#;
        apply(masked).has("a=corrected");
        apply(masked).has("a=compliant");
        apply(r#"Service a { name = "cron", running = true }"#).says("set `masked = false`");
        apply(r#"Service a { name = "cron", running = true, enabled = true, masked = false }"#)
            .has("a=corrected");

        audit(r#"Service a { name = "systemd-journald", enabled = true }"#).exits(0).says("static");
        audit(r#"Service a { name = "sshd", running = true, enabled = true }"#).exits(0).says("ssh.service");
        apply(r#"Service a { name = "sshd", running = false, enabled = false }"#).has("a=corrected");
        assert_eq!(sh("systemctl is-active ssh || :; systemctl is-enabled ssh || :"), "inactive\ndisabled\n");

        sh("make_unit demo; systemctl enable --runtime demo; systemctl mask --runtime rsyslog");
        apply(
            "Service a { name = \"demo\", enabled = true }\nService b { name = \"rsyslog\", masked = true }",
        )
        .has("a=corrected b=corrected");
    });
}

#[test]
fn a_changed_unit_file_is_read_before_the_restart() {
    inside_booted(|| {
        for seconds in ["1000", "2000"] {
            apply(&format!(
                r#"File unit {{ path = "/etc/systemd/system/demo.service", content = "[Service]\nType=exec\nExecStart=sleep {seconds}\n" }}
                   Service demo {{ name = "demo", running = true, restart_on = [unit] }}"#
            ))
            .has("unit=corrected demo=corrected");
            assert_eq!(
                sh("ps -o args= $(systemctl show --value -p MainPID demo)").trim(),
                format!("sleep {seconds}")
            );
        }
    });
}

#[test]
fn many_changes_cause_one_reload_and_start_nothing() {
    inside_booted(|| {
        sh("make_unit up; make_unit down; systemctl start up");
        let resources = r#"for n in ["a", "b"] { File f[n] { path = "/etc/demo-${n}", content = "x" } }
                           Service up { name = "up", reload_on = [f] }
                           Service down { name = "down", restart_on = [f] }"#;
        apply(resources).exits(0);
        assert_eq!(sh("cat /run/up.log; test ! -e /run/down.log"), "start\nreload\n");
    });
}

#[test]
fn a_failure_does_not_lose_a_pending_restart() {
    inside_booted(|| {
        sh("make_unit demo; systemctl start demo");
        let project = project(
            r#"File settings { path = "/etc/demo.conf", content = "new" }
               Command step { run = ["cp", "/run/ready", "/run/done"], creates = "/run/done" }
               Service demo { name = "demo", running = true, restart_on = [settings], depends_on = [step] }"#,
        );
        project.report("apply").has("settings=corrected step=failed demo=skipped");
        project
            .report("test")
            .has("settings=compliant step=drifted demo=drifted")
            .says("a restart is pending");
        sh("touch /run/ready");
        project.report("apply").has("settings=compliant step=corrected demo=corrected");
        project.report("apply").has("settings=compliant step=compliant demo=compliant");
        assert_eq!(sh("cat /run/demo.log"), "start\nstart\n");
    });
}

#[test]
fn a_service_that_cannot_start_fails_alone() {
    inside_booted(|| {
        sh(
            "printf '[Service]\\nExecStartPre=false\\nExecStart=sleep 1000\\n' >/lib/systemd/system/bad.service; make_unit good",
        );
        apply("Service a { name = \"bad\", running = true }\nService b { name = \"good\", running = true }")
            .has("a=failed b=corrected")
            .says("systemctl start bad.service");
    });
}

#[test]
fn all_units_are_read_with_one_question() {
    inside_booted(|| {
        sh("spy systemctl");
        audit(r#"for n in range(0, 50) { Service s[string(n)] { name = "unit${n}", running = false } }"#)
            .exits(0);
        assert_eq!(sh("wc -l </run/systemctl.log"), "1\n");
    });
}

#[test]
fn without_a_running_systemd_only_the_files_are_judged() {
    inside(|| {
        apply(
            r#"Service a { name = "sshd", enabled = false }
               Service b { name = "cron", masked = true }
               Service c { name = "rsyslog", running = true }
               Service d { name = "rhnsd", running = false }"#,
        )
        .has("a=corrected b=corrected c=unknown d=compliant");
        assert_eq!(sh("systemctl is-enabled ssh cron || :"), "disabled\nmasked\n");
    });
}

#[test]
fn a_service_that_a_socket_keeps_starting_is_stopped_for_good() {
    inside_booted(|| {
        sh("(while sleep 0.02; do logger busy; done) >/dev/null 2>&1 &");
        audit(r#"Service a { name = "rsyslog", running = false }"#).says("can be started by syslog.socket");
        apply(r#"Service a { name = "rsyslog", running = false, enabled = false }"#).has("a=corrected");
        sh("systemctl enable --now rsyslog");
        apply(r#"Service a { name = "rsyslog", running = false, masked = true }"#).has("a=corrected");
    });
}

#[test]
fn enabled_does_not_pass_on_a_state_that_says_nothing_of_the_next_boot() {
    inside_booted(|| {
        sh("make_unit gone; make_unit broken; make_unit hidden; systemctl enable broken hidden; systemctl start gone
            rm /lib/systemd/system/gone.service; sed -i /^Exec/d /lib/systemd/system/broken.service
            systemctl mask --runtime hidden; systemctl daemon-reload");
        audit(
            r#"Service gone { name = "gone", enabled = true }
               Service broken { name = "broken", enabled = true }
               Service hidden { name = "hidden", enabled = false }"#,
        )
        .has("gone=drifted broken=drifted hidden=drifted");
    });
}

#[test]
fn a_mask_is_on_the_name_and_not_on_the_unit_behind_it() {
    inside_booted(|| {
        let states = |names: &str| sh(&format!("systemctl is-enabled {names} | xargs || :"));
        let mask = |name: &str, wanted: bool| {
            apply(&format!(r#"Service a {{ name = "{name}", masked = {wanted} }}"#))
        };
        // On Red Hat systems this alias is a link in /etc.
        for prepare in ["", "ln -s /lib/systemd/system/reboot.target /etc/systemd/system/ctrl-alt-del.target"]
        {
            sh(prepare);
            mask("ctrl-alt-del.target", true).has("a=corrected").says("another name for reboot.target");
            assert_eq!(states("ctrl-alt-del.target"), "masked\n");
            assert_ne!(states("reboot.target"), "masked\n");
            mask("ctrl-alt-del.target", false).has("a=corrected");
        }
        mask("sshd", true).has("a=failed").says("name ssh.service to mask it");
        assert_eq!(states("ssh"), "enabled\n");

        sh("make_unit real; ln -s real.service /lib/systemd/system/other.service; systemctl mask real
            make_unit many@; systemctl enable many@one many@two");
        mask("other", false);
        assert_eq!(states("real"), "masked\n");
        apply(r#"Service a { name = "many@one", enabled = false, masked = true }"#).has("a=corrected");
        assert_eq!(states("many@one many@two"), "masked enabled\n");
    });
}

#[test]
fn a_unit_that_refuses_a_manual_stop_is_still_restarted() {
    dscc_testkit::root::inside_booted(|| {
        sh(r"make_unit guarded; make_unit bound; cd /lib/systemd/system
             printf '[Unit]\nBindsTo=guarded.service\nAfter=guarded.service\n' >>bound.service
             printf '[Unit]\nRefuseManualStop=yes\n' >>guarded.service; cp guarded.service /srv
             systemctl start bound; ! systemctl restart guarded");
        let daemon = || sh("systemctl show --value --property=MainPID guarded");
        let after_change = |setting: &str, trigger: &str| {
            sh(&format!(
                r"rm -f /etc/guarded; printf '{setting}\n' | cat /srv/guarded.service - >/lib/systemd/system/guarded.service"
            ));
            apply(&format!(
                r#"File f {{ path = "/etc/guarded" }}
                   Service s {{ name = "guarded", running = true, {trigger} = [f] }}"#
            ))
        };
        for (setting, trigger, restarts) in [
            ("", "restart_on", true),
            ("", "reload_on", false),
            (r"[Service]\nExecReload=", "reload_on", true),
            (r"[Service]\nRestart=always", "restart_on", true),
        ] {
            let before = daemon();
            after_change(setting, trigger).has("f=corrected s=corrected");
            assert_eq!(daemon() != before, restarts, "{setting} {trigger}");
            sh("systemctl is-active guarded; systemctl is-active bound");
        }
        let before = daemon();
        for setting in ["RefuseManualStart=yes", r"[Service]\nRemainAfterExit=yes"] {
            after_change(setting, "restart_on").has("f=corrected s=failed").says("only a reboot");
            assert_eq!(daemon(), before);
        }
    });
}
