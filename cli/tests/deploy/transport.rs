//! Signing in, and a service that pages, throttles, lags, refuses or is not there.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use dscc_fake_azure::http::Response;
use dscc_fake_azure::{CLIENT_ID, CLIENT_SECRET, Fault, SCOPE, Service, TENANT, When};
use dscc_testkit::project::Outcome;
use serde_json::json;

use crate::world::{AUDIT, DeployOutcome, World, workspace};

fn once(method: &'static str, path: &'static str) -> When {
    When::Matching { method, path, times: 1 }
}

/// Runs `plan` with these variables in place of the usual credential, and no Azure CLI unless they give one.
fn plan_with(world: &World, variables: &[(&str, &str)]) -> Outcome {
    let mut command = world.command(&["plan"]);
    command.env_remove("AZURE_TENANT_ID").env_remove("AZURE_CLIENT_ID").env_remove("AZURE_CLIENT_SECRET");
    world.project.outcome(command.env("PATH", world.dir()).envs(variables.iter().copied()))
}

#[test]
fn each_kind_of_credential_signs_in() {
    let Some(world) = World::new() else { return };
    let file = world.azure.federated_token_file();
    let assertion = std::fs::read_to_string(&file).unwrap();
    let reply = json!({ "value": assertion.trim() });
    let github = world.azure.serve(move |request| {
        let asked =
            request.header("authorization") == Some("Bearer job") && request.query("audience").is_some();
        Some(if asked { Response::of(200, &reply) } else { Response::empty(401) })
    });
    let (file, github) = (file.to_str().unwrap(), format!("{}/token?api-version=2", github.url()));
    for proof in [
        &[("ARM_CLIENT_SECRET", CLIENT_SECRET), ("AZURE_CLIENT_SECRET", "")][..],
        &[("AZURE_FEDERATED_TOKEN_FILE", file)],
        &[("ARM_OIDC_TOKEN", &assertion)],
        &[
            ("ARM_USE_OIDC", "true"),
            ("ACTIONS_ID_TOKEN_REQUEST_URL", &github),
            ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "job"),
        ],
    ] {
        plan_with(&world, &[&[("ARM_TENANT_ID", TENANT), ("ARM_CLIENT_ID", CLIENT_ID)], proof].concat())
            .exits(3);
    }
}

#[test]
fn the_azure_cli_is_the_last_resort() {
    let Some(world) = World::new() else { return };
    world.snapshot("no_credentials", &plan_with(&world, &[]));
    assert!(world.azure.exchanges().is_empty());

    let (arm, storage) = (world.azure.arm_token(), world.azure.storage_token());
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *storage*) token={storage};; *) token={arm};; esac\n\
         printf '{{\"accessToken\": \"%s\", \"expires_on\": 32503680000, \"tokenType\": \"Bearer\"}}' \"$token\"\n"
    );
    let az = world.dir().join("az");
    std::fs::write(&az, script).unwrap();
    std::fs::set_permissions(&az, std::fs::Permissions::from_mode(0o755)).unwrap();
    plan_with(&world, &[]).exits(3);
    assert!(world.azure.exchanges().iter().all(|it| it.service != Service::Login));
}

#[test]
fn a_wrong_secret_is_named_but_not_shown() {
    let Some(world) = World::new() else { return };
    let output = world.project.outcome(world.command(&["plan"]).env("AZURE_CLIENT_SECRET", "hunter2"));
    let output = output.exits(1).says_all(&["AZURE_CLIENT_SECRET", "AADSTS7000215"]);
    assert!(!output.stderr.contains("hunter2"));
}

#[test]
fn each_cloud_gets_its_own_token_and_storage_address() {
    let Some(mut world) = World::new() else { return };
    for (cloud, manager, storage) in [
        ("usgovernment", "management.usgovcloudapi.net", "acmeops.blob.core.usgovcloudapi.net"),
        ("china", "management.chinacloudapi.cn", "acmeops.blob.core.chinacloudapi.cn"),
    ] {
        world.write(crate::world::SOURCE);
        world.set("azure", &format!(r#"cloud = "{cloud}""#));
        world.azure.clear_exchanges();
        assert!(world.plan().change("package")["id"].to_string().contains(storage));
        assert!(String::from_utf8_lossy(&world.azure.exchanges()[0].request.body).contains(manager));
    }
}

#[test]
fn a_missing_network_or_a_bad_certificate_fails_soon_and_says_what_to_do() {
    let Some(world) = World::new() else { return };
    // It accepts connections and never answers, as a firewall that drops packets would seem to.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = format!("https://{}", silent.local_addr().unwrap());
    let hangs_up = world.azure.serve(|_| None);
    let Some(stranger) = dscc_testkit::tool("openssl") else { return };
    let other_ca = world.dir().join("other.pem");
    let mut make = std::process::Command::new(stranger);
    make.args([
        "req",
        "-x509",
        "-newkey",
        "ed25519",
        "-nodes",
        "-subj",
        "/CN=other",
        "-keyout",
        "/dev/null",
        "-out",
    ]);
    assert!(make.arg(&other_ca).output().unwrap().status.success());

    for (name, value) in [
        ("AZURE_AUTHORITY_HOST", &*silent),
        ("DSCC_ARM_ENDPOINT", &*silent),
        ("DSCC_BLOB_ENDPOINT", &*hangs_up.url()),
        ("SSL_CERT_FILE", other_ca.to_str().unwrap()),
    ] {
        let started = Instant::now();
        world
            .project
            .outcome(world.command(&["plan"]).env(name, value))
            .exits(1)
            .says_all(&["cannot reach https://127.0.0.1", "HTTPS_PROXY"]);
        assert!(started.elapsed() < Duration::from_secs(45), "{name}");
    }
    let plain = world.azure.arm_endpoint().replace("https", "http");
    world
        .project
        .outcome(world.command(&["plan"]).env("DSCC_ARM_ENDPOINT", plain))
        .exits(1)
        .says_all(&["DSCC_ARM_ENDPOINT", "https://"]);
}

#[test]
fn a_service_that_stays_silent_is_given_up_on_but_one_lost_answer_is_not() {
    let Some(dead) = World::new() else { return };
    let Some(flaky) = World::new() else { return };
    dead.azure.inject(When::Matching { method: "*", path: "/providers/", times: usize::MAX }, Fault::Hang);
    flaky.azure.inject(once("GET", "policyAssignments"), Fault::Hang);
    let mut patient = flaky.command(&["plan"]).stdout(Stdio::null()).spawn().unwrap();
    dead.run(&["plan"]).exits(1).says_all(&["cannot reach", "no answer in 20 s"]);
    assert_eq!(patient.wait().unwrap().code(), Some(3));
}

#[test]
fn paging_throttling_faults_and_replication_delays_change_nothing_but_the_time() {
    let Some(mut calm) = World::new() else { return };
    let Some(mut rough) = World::new() else { return };
    for world in [&mut calm, &mut rough] {
        (2..6).for_each(|n| drop(world.azure.add_machine(workspace(&format!("web{n}")))));
        world.edit("$DIR", "/etc");
        world.append(AUDIT);
    }
    rough.azure.configure(|settings| {
        (settings.page_size, settings.graph_page_size) = (1, 2);
        (settings.principal_delay, settings.definition_delay, settings.assignment_delay) = (2, 2, 2);
    });
    rough.azure.inject(once("PUT", "policyDefinitions"), Fault::Throttle(2));
    rough.azure.inject(once("PUT", ".zip"), Fault::LoseReply);
    rough.azure.inject(once("PUT", "policyAssignments"), Fault::LoseReply);
    rough.azure.inject(once("PUT", "remediations"), Fault::LoseReply);
    rough.azure.inject(once("POST", "ResourceGraph"), Fault::Throttle(1));
    rough.azure.inject(once("GET", "roleAssignments"), Fault::Status(503));
    rough.azure.inject(once("POST", "token"), Fault::Disconnect);
    let started = Instant::now();
    rough.deploy();
    assert!(started.elapsed() >= Duration::from_secs(3), "Retry-After is honoured");
    rough.assert_settled();
    calm.deploy();
    assert_eq!(rough.azure.snapshot(), calm.azure.snapshot());
}

#[test]
fn requests_overlap_but_only_so_far() {
    let Some(mut world) = World::new() else { return };
    world.append(
        r#"for n in range(0, 60) {
          assignment many[n] { configuration = Workspace, scope = "$SCOPE/resourceGroups/g${n}" }
        }"#,
    );
    world.azure.configure(|settings| settings.latency = Duration::from_millis(300));
    world.plan();
    assert!((4..=24).contains(&world.azure.most_in_flight()), "{}", world.azure.most_in_flight());
}

#[test]
fn a_refusal_names_the_role_and_the_scope() {
    let Some(world) = World::new() else { return };
    let group = format!("Role Based Access Control Administrator role on {SCOPE}/resourceGroups/research.");
    for (method, path, words) in [
        ("GET", "policyDefinitions", format!("Reader role on {SCOPE}.")),
        (
            "PUT",
            "/packages",
            format!("Storage Blob Data Contributor role on {}.", dscc_fake_azure::STORAGE_ACCOUNT),
        ),
        ("PUT", "policyDefinitions", format!("Resource Policy Contributor role on {SCOPE}.")),
        ("PUT", "research/providers/Microsoft.Authorization/roleAssignments", group),
    ] {
        world.azure.forbid(method, path);
        let output = world.run(&["deploy", "--yes"]).exits(1).says(&words);
        for secret in [CLIENT_SECRET, "eyJ"] {
            assert!(!output.stdout.contains(secret) && !output.stderr.contains(secret));
        }
        world.azure.clear_faults();
    }
    let firewall = Response::empty(403).with_header("x-ms-error-code", "AuthorizationFailure");
    world.azure.inject(once("GET", ".zip"), Fault::Reply(firewall));
    world.run(&["plan"]).exits(1).says_all(&["firewall", "private endpoint"]);
}

#[test]
fn no_token_follows_a_link_to_another_origin() {
    let Some(world) = World::deployed() else { return };
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = visits.clone();
    let other = world.azure.serve(move |_| {
        counter.fetch_add(1, Ordering::SeqCst);
        Some(Response::of(200, &json!({ "value": [] })))
    });
    for (when, reply) in [
        (
            once("GET", "policyDefinitions"),
            Response::of(200, &json!({ "value": [], "nextLink": other.url() })),
        ),
        (once("GET", "policyDefinitions"), Response::empty(307).with_header("location", &other.url())),
        (once("DELETE", "policyAssignments"), Response::empty(202).with_header("location", &other.url())),
    ] {
        world.azure.inject(when, Fault::Reply(reply));
        world.run(&["destroy", "--yes"]).exits(1);
    }
    assert_eq!(visits.load(Ordering::SeqCst), 0);
}

#[test]
fn a_long_running_operation_is_followed_to_its_end() {
    let Some(world) = World::deployed() else { return };
    let monitor = format!("{}/operations/1", world.azure.arm_endpoint());
    let accepted = Response::empty(202).with_header("azure-asyncoperation", &monitor);
    world.azure.inject(once("DELETE", "policyAssignments"), Fault::Reply(accepted));
    for status in [
        json!({ "status": "Running" }),
        json!({ "status": "Failed", "error": { "message": "It is locked." } }),
    ] {
        world.azure.inject(once("GET", "/operations/1"), Fault::Reply(Response::of(200, &status)));
    }
    world.run(&["destroy", "--yes"]).exits(1).says("It is locked.");
    world.only("policyDefinitions");
}

#[test]
fn a_partial_inventory_or_an_endless_list_is_an_error() {
    let Some(world) = World::deployed() else { return };
    let partial = json!({ "totalRecords": 9, "count": 0, "resultTruncated": "true", "data": [] });
    world.azure.inject(once("POST", "ResourceGraph"), Fault::Reply(Response::of(200, &partial)));
    world.assert_refused(&["cut short"]);
    let odd = world.azure.add_machine(workspace("web 2"));
    world.assert_refused(&[&odd]);
    world.azure.remove(&odd);

    let next =
        format!("{}{SCOPE}/providers/Microsoft.Authorization/policyDefinitions", world.azure.arm_endpoint());
    let again = Fault::Reply(Response::of(200, &json!({ "value": [], "nextLink": next })));
    world.azure.inject(When::Matching { method: "GET", path: "policyDefinitions", times: usize::MAX }, again);
    world.assert_refused(&["repeats a page"]);
}

#[test]
fn an_exemption_waits_for_its_assignment_and_a_task_whose_reply_is_lost_is_not_started_twice() {
    let Some(mut world) = World::new() else { return };
    let web2 = world.azure.add_machine(workspace("web2"));
    world.set("assignment", &format!(r#"exempt = [{{ scope = "{web2}", reason = "Frozen" }}]"#));
    world.azure.configure(|settings| (settings.assignment_delay, settings.operation_polls) = (2, 100));
    world.azure.inject(once("PUT", "remediations"), Fault::LoseReply);
    world.converge();
    assert_eq!(world.guests(), ["web1 ApplyAndAutoCorrect"]);
    world.only("remediations");
}
