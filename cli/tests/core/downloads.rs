//! `File.url` and `secret.key_vault`, against a loopback server.

use dscc_testkit::conformance::Conformance;
use dscc_testkit::project::Project;
use dscc_testkit::root::inside;

use crate::{DSCC, project, server};

/// Of "payload".
const DIGEST: &str = "239f59ed55e737c77147cf55ad0c1b030b6d7ee748a7426952f9b852d5a935e5";

#[test]
fn a_download_conforms() {
    inside(|| {
        let site = Project::new(DSCC).source("www/tool", "payload");
        server::start(&site);
        Conformance {
            dscc: DSCC,
            resources: &format!(r#"File tool {{ path = "/opt/tool", url = "http://127.0.0.1:8080/tool", sha256 = "{DIGEST}", mode = "0755" }}"#),
            drift: "echo stale > /opt/tool",
            verify: "[ -x /opt/tool ] && [ $(cat /opt/tool) = payload ]",
            hide: "chmod 0 /opt/tool",
            ..Conformance::default()
        }
        .check();
        assert_eq!(site.read("server.log").matches("GET /tool").count(), 3, "only drift downloads");
    });
}

#[test]
fn a_download_that_is_wrong_or_missing_replaces_nothing() {
    inside(|| {
        let project = project(&format!(
            r#"
            File wrong {{ path = "/opt/a", url = "https://user:hunter2@files.example/tool?sig=hunter2", sha256 = "{DIGEST}" }}
            File missing {{ path = "/opt/b", url = "https://files.example/gone", sha256 = "{DIGEST}" }}"#
        ));
        let environment = server::start(&project);
        let said = project.sh(&format!(
            "{environment}; echo altered > www/tool; echo old > /opt/a; ! $DSCC apply; cat /opt/*"
        ));
        assert!(
            said.contains("it was not used") && said.contains("404") && said.ends_with("\nold\n"),
            "{said}"
        );
        assert!(!said.contains("hunter2"), "{said}");
    });
}

#[test]
fn a_key_vault_secret_is_read_with_the_identity_of_a_vm_or_an_arc_machine() {
    inside(|| {
        let secret = |name, url| {
            format!("File {name} {{ path = \"/opt/{name}\", content = secret.key_vault(\"{url}\") }}\n")
        };
        let project = project(
            &[
                secret("db", "https://kv.vault.azure.net/secrets/db"),
                secret("same", "https://kv.vault.azure.net/secrets/db"),
                secret("denied", "https://kv.vault.azure.net/secrets/forbidden"),
                "policy param other: string = \"https://files.example/secrets/db\"\n".into(),
                secret("elsewhere", "${other}"),
            ]
            .concat(),
        );
        project.write("www/secrets/db", r#"{"value": "s3cret-from-vault"}"#);
        let environment = server::start(&project);
        let apply =
            || project.sh(&format!("{environment}; rm -f /opt/db; $DSCC apply || true; cat /opt/db || true"));

        let said = apply();
        assert!(
            said.contains("Key Vault Secrets User") && said.contains("is not a Key Vault secret's URL"),
            "{said}"
        );
        assert_eq!(said.matches("s3cret-from-vault").count(), 1, "only the file holds it: {said}");

        project.sh("mkdir -p /opt/azcmagent/bin /var/opt/azcmagent/tokens; touch /opt/azcmagent/bin/himds
                    printf proof > /var/opt/azcmagent/tokens/1.key; echo /var/opt/azcmagent/tokens/1.key > realm");
        assert!(apply().ends_with("s3cret-from-vault"));
        project.sh("echo /etc/shadow > realm");
        assert!(apply().contains("asked for a file that is not a key"));
    });
}

#[test]
fn the_identity_service_is_asked_again_unless_it_refuses() {
    inside(|| {
        let project = project(
            r#"File db { path = "/opt/db", content = secret.key_vault("https://kv.vault.azure.net/secrets/db") }"#,
        );
        project.write("www/secrets/db", r#"{"value": "s3cret-from-vault"}"#);
        let environment = server::start(&project);
        for (status, exit) in [(404, 3), (410, 3), (429, 3), (400, 1)] {
            project.write(&format!("token-failures/{status}"), "");
            let said = project.sh(&format!("{environment}; $DSCC test || echo exit $?"));
            assert!(said.ends_with(&format!("exit {exit}\n")), "{status}: {said}");
        }
    });
}
