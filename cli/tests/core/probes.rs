//! `Http`, against a loopback server.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::project::Project;
use dscc_testkit::root::{inside, inside_booted, sh};

use crate::{DSCC, project, server};

#[test]
fn http_conforms() {
    inside(|| {
        let site = Project::new(DSCC);
        server::start(&site);
        site.sh("ln -s /srv/health www/health; cp cert.pem /srv/trusted.pem");
        Conformance {
            dscc: DSCC,
            resources: r#"
                Http health { url = "https://files.example/health", ca_file = "/srv/trusted.pem", contains = "fine" }
                File page { path = "/srv/health", content = "fine" }"#,
            drift: "echo broken > /srv/health",
            verify: "curl -s http://127.0.0.1:8080/health | grep -qx fine",
            hide: "chmod 0 /srv/trusted.pem",
            ..Conformance::default()
        }
        .check();
    });
}

#[test]
fn answers_are_judged_as_pythons_client_sees_them() {
    inside(|| {
        let project = Project::new(DSCC).source("www/page", "all is well\n");
        server::start(&project);
        let urls = [
            "http://127.0.0.1:8080/page",
            "http://localhost:8080/gone",
            "http://127.0.0.1:8080/forbidden",
            "http://127.0.0.1:9/",
            "https://files.example/page",
        ];
        let wishes = [
            ("", "status == 200"),
            ("status = [403, 404]", "status in (403, 404)"),
            ("contains = 'is well'", "status == 200 and 'is well' in body"),
            ("status = 404, match = 'Not[A-Z]'", "status == 404 and 'NotF' in body"),
            ("match = '^well'", "False"),
        ];
        let mut resources = String::new();
        let mut oracle = String::from(
            "import urllib.request as web\ndef get(url):\n  try: reply = web.urlopen(url)\n  except web.HTTPError as error: reply = error\n  except OSError: return 0, ''\n  return reply.status, reply.read().decode()\n",
        );
        for (row, url) in urls.iter().enumerate() {
            for (column, (wish, condition)) in wishes.iter().enumerate() {
                resources += &format!("Http h{row}{column} {{\nurl = \"{url}?{column}\"\n{wish}\n}}\n");
                oracle += &format!(
                    "status, body = get('{url}')\nif {condition}: print('h{row}{column}', end=' ')\n"
                );
            }
        }
        let project = project.configuration("", &resources).source("oracle.py", &oracle);
        let report = project.report("test").exits(3);
        assert_eq!(report.with_status("compliant"), project.sh("python3 oracle.py").trim());
        assert_eq!(report.with_status("compliant").split(' ').count(), 5);
    });
}

#[test]
fn an_audit_asks_once_and_shows_no_secret() {
    inside(|| {
        let project = project(
            r#"Http silent { url = "http://127.0.0.1:8081/", timeout = "1s", retry_for = "10m" }
            Http gone { url = "http://me:hunter2@127.0.0.1:8080/gone?sig=hunter2", retry_for = "10m" }
            Http named {
              url = "https://kv.vault.azure.net:1/page", connect_to = "127.0.0.1:443", ca_file = "/srv/ca.pem"
              headers = { Host = "kv.vault.azure.net", Authorization = secret.file("/srv/token") }
            }"#,
        )
        .source("www/page", "");
        server::start(&project);
        let said = project.sh(
            r#"printf 'Bearer token-for-https://vault.azure.net' > /srv/token; mkfifo ready
            python3 -c "import socket, time; s = socket.create_server(('127.0.0.1', 8081)); open('ready', 'w').close(); time.sleep(600)" >/dev/null 2>&1 &
            cat ready; http_proxy=http://127.0.0.1:9 $DSCC test || true"#,
        );
        assert!(said.contains("timed out") && said.contains("status is 404, expected 200"), "{said}");
        assert!(said.contains("compliant  Http named") && !said.contains("hunter2"), "{said}");
        assert_eq!(project.read("server.log").matches("GET /gone").count(), 1);
    });
}

#[test]
fn probes_wait_together_and_an_empty_header_is_sent() {
    inside(|| {
        let project = project(
            r#"for n in ["a", "b", "c", "d"] {
              Http h[n] { url = "http://127.0.0.1:8081/${n}", headers = { Token = "" }, retry_for = "1s" }
            }"#,
        )
        .source(
            "refuse.py",
            "from http.server import *
class Refuse(BaseHTTPRequestHandler):
  def do_GET(self): print(self.path, 'Token' in self.headers, flush=True); self.send_error(503)
server = HTTPServer(('127.0.0.1', 8081), Refuse); open('ready', 'w').close(); server.serve_forever()",
        );
        project.sh("mkfifo ready; python3 refuse.py >asked 2>/dev/null & cat ready");
        project.report("apply").exits(1);
        let asked = project.read("asked");
        assert!(asked.ends_with("/a True\n/b True\n/c True\n/d True\n"), "{asked}");
    });
}

#[test]
fn a_restart_that_breaks_the_service_fails_the_run() {
    inside_booted(|| {
        let source = |port: u16, patience: &str| {
            format!(
                r#"File port {{ path = "/srv/port", content = "PORT={port}" }}
                Http early {{ url = "http://127.0.0.1:8000/", retry_for = "{patience}" }}
                Service web {{ name = "web", running = true, restart_on = [port] }}
                Http health {{ url = "http://127.0.0.1:8000/port", retry_for = "{patience}", depends_on = [web] }}
                File announced {{ path = "/srv/announced", content = "{port}", depends_on = [health] }}"#
            )
        };
        sh(
            r"printf '[Service]\nEnvironmentFile=/srv/port\nExecStart=sh -c \x22sleep 2; exec python3 -m http.server -b 127.0.0.1 -d /srv ${PORT}\x22\n' > /etc/systemd/system/web.service; systemctl daemon-reload",
        );
        sh("echo PORT=8002 > /srv/port");
        let project = project(&source(8000, "2m"));
        project
            .report("apply")
            .exits(0)
            .has("port=corrected early=compliant web=corrected health=compliant announced=corrected");
        let project = project.configuration("", &source(8001, "1s"));
        project
            .report("apply")
            .exits(1)
            .has("port=corrected early=failed web=corrected health=failed announced=skipped");
        assert_eq!(sh("cat /srv/announced"), "8000");

        // The restart after an undoing is put off to the end of the run, and still comes before the probe.
        let project = project.configuration(
            "",
            r#"removed = "revert"
            Service web { name = "web", running = true }
            Http health { url = "http://127.0.0.1:8002/", depends_on = [web] }
            File after { path = "/srv/after", depends_on = [health] }"#,
        );
        project.report("apply").has("web=compliant health=compliant after=corrected (removed)=corrected");
    });
}
