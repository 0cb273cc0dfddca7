//! Slack and Teams webhooks on loopback.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use dscc_fake_azure::Report;
use dscc_fake_azure::http::{Request, Response, Server};
use dscc_testkit::project::Outcome;
use serde_json::Value as Json;

use crate::scene::drift;
use crate::world::{DeployOutcome, World, workspace};

const SECRET: &str = "s3cr3t-path";

struct Webhooks {
    server: Server,
    received: Arc<Mutex<Vec<Request>>>,
}

impl Webhooks {
    /// `answer` is given each request, and how many came before it on its path.
    fn new(world: &World, answer: fn(&Request, usize) -> Option<Response>) -> Self {
        let received = Arc::<Mutex<Vec<Request>>>::default();
        let log = Arc::clone(&received);
        let server = world.azure.serve(move |request| {
            let before = log.lock().unwrap().iter().filter(|other| other.target == request.target).count();
            log.lock().unwrap().push(request.clone());
            answer(request, before)
        });
        Self { server, received }
    }

    fn run(&self, world: &World, arguments: &[&str]) -> Outcome {
        let mut command = world.command(arguments);
        command.env("DSCC_SLACK_WEBHOOK", format!("{}/slack/{SECRET}", self.server.url()));
        command.env("DSCC_TEAMS_WEBHOOK", format!("{}/teams?sig={SECRET}", self.server.url()));
        let output = world.project.outcome(&mut command);
        assert!(!output.stdout.contains(SECRET) && !output.stderr.contains(SECRET), "{}", output.stderr);
        output
    }

    /// The bodies since the last call: Slack's, then Teams's.
    fn take(&self) -> Vec<Json> {
        let mut requests = std::mem::take(&mut *self.received.lock().unwrap());
        requests.sort_by_key(Request::path);
        for request in &requests {
            assert_eq!(
                (request.header("content-type"), request.header("authorization")),
                (Some("application/json"), None)
            );
        }
        requests.iter().map(Request::json).collect()
    }
}

fn accept(_: &Request, _: usize) -> Option<Response> {
    Some(Response::new(200, "ok"))
}

fn assert_payloads(name: &str, payloads: &[Json]) {
    dscc_testkit::snapshots("fleet").bind(|| insta::assert_json_snapshot!(name, payloads));
}

#[test]
fn enrolment_is_announced_once_it_is_done() {
    let Some(mut world) = World::deployed() else { return };
    let webhooks = Webhooks::new(&world, accept);
    webhooks.run(&world, &["enroll", "--yes"]).exits(0);
    ["web2", "stranger"].into_iter().for_each(|name| drop(world.azure.add_machine(workspace(name))));
    world.set("azure", r#"trust = { names = ["web1", "web2"] }"#);
    webhooks.run(&world, &["plan"]).exits(3);
    assert!(webhooks.take().is_empty(), "nothing has happened yet");
    webhooks.run(&world, &["enroll", "--yes"]).exits(0);
    assert_payloads("notice_enrolment", &webhooks.take());
}

#[test]
fn only_drift_is_announced_by_status_and_names_stay_text() {
    let Some(world) = World::assigned([workspace("web1")]) else { return };
    world.rename("web1", "<!channel>[a](b)");
    let webhooks = Webhooks::new(&world, accept);
    webhooks.run(&world, &["status"]).exits(3);
    world.azure.run_agents(|_| Some(Report::compliant()));
    webhooks.run(&world, &["status"]).exits(0);
    world.azure.run_agents(|_| Some(drift("a reason, which a channel need not see")));
    webhooks.run(&world, &["status", "--machine", "web1"]).exits(3);
    assert!(webhooks.take().is_empty());
    webhooks.run(&world, &["status"]).exits(3);
    assert_payloads("notice_drift", &webhooks.take());
}

#[test]
fn a_notice_about_many_machines_fits_both_services() {
    let Some(mut world) = World::empty() else { return };
    let long = "🙂".repeat(100);
    world.set_rules(&format!(
        r#"for n in range(0, 30) {{ File rule["${{n}}{long}"] {{ path = "/etc/${{n}}", content = "" }} }}"#
    ));
    world.assign((0..30).map(|n| workspace(&format!("web{n}"))));
    let fail =
        |report: Report, n| report.says(&format!("rule[{n}{long}]"), dscc_model::Status::Drifted, "a", "b");
    world.azure.run_agents(|_| Some((0..30).fold(Report::compliant(), fail)));
    let webhooks = Webhooks::new(&world, accept);
    webhooks.run(&world, &["status"]).exits(3);
    let [slack, teams] = <[Json; 2]>::try_from(webhooks.take()).unwrap();
    let sections =
        slack["blocks"].as_array().unwrap().iter().map(|block| block["text"]["text"].as_str().unwrap());
    assert!(sections.map(|text| text.chars().count()).max().unwrap() <= 3000);
    assert!(teams.to_string().len() <= 28_000 && teams.to_string().contains("and 20 more"));
}

#[test]
fn drift_in_an_incomplete_report_is_announced() {
    let Some(world) = World::assigned_plain([workspace("web1")]) else { return };
    world.azure.run_agents(|_| Some(drift("differs").thrown()));
    let webhooks = Webhooks::new(&world, accept);
    webhooks.run(&world, &["status"]).exits(1);
    assert!(webhooks.take()[0].to_string().contains("motd; its report is incomplete"));
}

#[test]
fn a_slow_or_failing_webhook_neither_blocks_nor_undoes_the_work() {
    let Some(world) = World::new() else { return };
    let webhooks = Webhooks::new(&world, |request, _| {
        if request.path() == "/teams" {
            std::thread::sleep(Duration::from_secs(600));
        }
        Some(Response::new(500, request.target.clone()))
    });
    webhooks.run(&world, &["deploy", "--yes"]).exits(0).says_all(&[
        "DSCC_SLACK_WEBHOOK",
        "DSCC_TEAMS_WEBHOOK",
        "within 5 s",
    ]);
    assert_eq!(world.readers(), ["web1"]);

    world.azure.add_machine(workspace("web2"));
    let mut command = world.command(&["enroll", "--yes"]);
    let output =
        world.project.outcome(command.env("DSCC_SLACK_WEBHOOK", format!("http://127.0.0.1:1/{SECRET}")));
    assert!(!output.exits(0).says("https://").stderr.contains(SECRET));
}

#[test]
fn a_throttled_notice_is_sent_again() {
    let Some(world) = World::new() else { return };
    let webhooks = Webhooks::new(&world, |_, before| {
        Some(if before == 0 {
            Response::empty(429).with_header("Retry-After", "1")
        } else {
            Response::empty(202)
        })
    });
    webhooks.run(&world, &["deploy", "--yes"]).exits(0);
    assert_eq!(webhooks.take().len(), 4);
}
