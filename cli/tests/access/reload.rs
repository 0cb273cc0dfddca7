//! A running sshd: reloaded once, and brought back when that fails.

use dscc_testkit::root::{inside, inside_booted, sh};

use crate::{SSHD_CONFIG, add_administrator, case, converge, log_in, read};

const NEW_PORT: &str = r#"SshdConfig port { key = "Port", value = 2222 }"#;

fn twenty_settings() -> String {
    let off = "AllowAgentForwarding AllowStreamLocalForwarding AllowTcpForwarding Compression PasswordAuthentication \
        PermitRootLogin PermitUserRC PrintLastLog TCPKeepAlive X11Forwarding";
    let numbers = "ClientAliveCountMax ClientAliveInterval LoginGraceTime MaxAuthTries MaxSessions MaxStartups \
        PerSourceMaxStartups UnusedConnectionTimeout X11DisplayOffset RequiredRSASize";
    let settings = off.split(' ').map(|key| (key, "no")).chain(numbers.split(' ').map(|key| (key, "2048")));
    settings
        .map(|(key, value)| format!("SshdConfig {key} {{ key = \"{key}\", value = \"{value}\" }}\n"))
        .collect()
}

/// Has each reload of the unit add a line to /run/reloads, and then run `also`.
fn on_reload(unit: &str, also: &str) {
    sh(&format!(
        "mkdir -p /etc/systemd/system/{unit}.d; : >/run/reloads
         printf '[Service]\\nExecReload=sh -c \"echo >>/run/reloads; {also}\"\\n' >/etc/systemd/system/{unit}.d/count.conf
         systemctl daemon-reload"
    ));
}

#[test]
fn twenty_settings_in_two_overlapping_runs_cause_one_reload() {
    inside_booted(|| {
        add_administrator("ops");
        on_reload("ssh.service", "true");
        let file = r#"File more { path = "/etc/ssh/sshd_config.d/more.conf", content = "UseDNS no\n" }"#;
        let project = case(&format!("{}{file}", twenty_settings()));
        project.sh("$DSCC apply & first=$!; $DSCC apply; wait $first; $DSCC apply");
        assert_eq!(read("/run/reloads"), "\n");
        assert_eq!(log_in("ops", 22), "root");
    });
}

#[test]
fn the_unit_may_be_called_sshd() {
    inside_booted(|| {
        add_administrator("ops");
        sh("systemctl disable --now ssh
            grep -v ^Alias /lib/systemd/system/ssh.service >/etc/systemd/system/sshd.service
            rm /lib/systemd/system/ssh.service /etc/init.d/ssh
            systemctl daemon-reload; systemctl start sshd");
        on_reload("sshd.service", "true");
        converge(NEW_PORT);
        assert_eq!((read("/run/reloads"), log_in("ops", 2222)), ("\n".into(), "root".into()));
    });
}

#[test]
fn a_failed_reload_puts_the_files_back() {
    inside_booted(|| {
        add_administrator("ops");
        on_reload("ssh.service", "false");
        let before = read(SSHD_CONFIG);
        let file = r#"File more { path = "/etc/ssh/sshd_config.d/more.conf", content = "UseDNS no\n" }"#;
        let outcome = case(&format!("{NEW_PORT}\n{file}")).report("apply");
        outcome.has("port=failed more=failed").says("the old files were put back");
        assert_eq!((read(SSHD_CONFIG), sh("ls /etc/ssh/sshd_config.d")), (before, String::new()));
        assert_eq!(log_in("ops", 22), "root");
    });
}

#[test]
fn an_sshd_that_dies_after_the_signal_is_brought_back() {
    inside_booted(|| {
        add_administrator("ops");
        let before = read(SSHD_CONFIG);
        // The syntax is fine, but the root has no such address to bind.
        let elsewhere = r#"SshdConfig it { key = "ListenAddress", value = "192.0.2.1" }"#;
        case(elsewhere).report("apply").has("it=failed").says("the old files were put back, and sshd runs");
        assert_eq!((read(SSHD_CONFIG), log_in("ops", 22)), (before, "root".into()));
    });
}

#[test]
fn an_sshd_that_a_service_resource_restarted_to_death_is_brought_back() {
    inside_booted(|| {
        add_administrator("ops");
        let resources = r#"File it { path = "/etc/ssh/sshd_config.d/a.conf", content = "ListenAddress 192.0.2.1\n" }
            Service ssh { name = "ssh", restart_on = [it] }"#;
        case(resources).report("apply").exits(1).says("the old files were put back, and sshd runs");
        assert_eq!(log_in("ops", 22), "root");
    });
}

#[test]
fn a_reload_that_a_killed_run_left_is_done_by_the_next() {
    inside_booted(|| {
        add_administrator("ops");
        let crash = r#"Command crash { run = ["sh", "-c", "touch /run/crashed; kill -9 $PPID"], creates = "/run/crashed" }"#;
        let project = case(&format!("{NEW_PORT}\n{crash}"));
        project.report("apply").exits(-1);
        project.report("test").has("port=drifted crash=compliant").says("waiting for the reload of sshd");
        project.report("apply").exits(0);
        assert_eq!(log_in("ops", 2222), "root");
    });
}

#[test]
fn a_socket_unit_decides_the_port() {
    inside_booted(|| {
        add_administrator("ops");
        sh("systemctl disable --now ssh.service; systemctl enable --now ssh.socket");
        case(NEW_PORT).report("apply").exits(3).says("port is 22 (from ssh.socket), expected 2222");
        assert_eq!(log_in("ops", 22), "root");

        // A stand-in for Ubuntu's generator, which copies the port to the socket.
        sh(r#"generator=/usr/lib/systemd/system-generators/sshd-socket-generator
              cat >$generator <<'END'
#!/bin/sh
mkdir "$1/ssh.socket.d"
{ printf '[Socket]\nListenStream=\n'; sed -n 's/^Port /ListenStream=/p' /etc/ssh/sshd_config; } >"$1/ssh.socket.d/a.conf"
END
              chmod +x $generator"#);
        converge(NEW_PORT);
        assert_eq!(log_in("ops", 2222), "root");

        let _taken = std::net::TcpListener::bind("127.0.0.1:2223").unwrap();
        case(&NEW_PORT.replace("2222", "2223"))
            .report("apply")
            .has("port=failed")
            .says("put back, and sshd runs");
        assert_eq!(log_in("ops", 2222), "root");
    });
}

#[test]
fn without_systemd_the_daemon_is_signalled() {
    inside(|| {
        add_administrator("ops");
        sh("/usr/sbin/sshd; until [ -s /run/sshd.pid ]; do sleep 0.05; done");
        converge(NEW_PORT);
        assert_eq!((log_in("ops", 2222), log_in("ops", 22)), ("root".into(), "refused".into()));
    });
}
