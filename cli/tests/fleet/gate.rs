//! Enrolment gated by a ServiceNow table on loopback.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use dscc_fake_azure::http::{Request, Response, Server};
use dscc_testkit::project::Outcome;
use serde_json::{Value as Json, json};

use crate::world::{DeployOutcome, World, text, workspace};

/// `reader:pass word`.
const BASIC: &str = "Basic cmVhZGVyOnBhc3Mgd29yZA==";
const PAGE_ROWS: usize = 2;

/// A table that ignores every query, cuts its pages short, and hides its null rows as an access rule would.
fn table(rows: &[Json], request: &Request) -> Response {
    if !matches!(request.header("authorization"), Some(BASIC | "Bearer a-token")) {
        return Response::of(401, &json!({ "error": { "message": "User Not Authenticated" } }));
    }
    let offset: usize = request.query("sysparm_offset").unwrap().parse().unwrap();
    let page: Vec<_> = rows.iter().skip(offset).take(PAGE_ROWS).filter(|row| !row.is_null()).collect();
    let link = |offset: usize, relation| {
        format!("<{}>;rel=\"{relation}\"", request.url_with("sysparm_offset", &offset.to_string()))
    };
    let mut links = vec![link(0, "first")];
    links.extend((offset + PAGE_ROWS < rows.len()).then(|| link(offset + PAGE_ROWS, "next")));
    Response::of(200, &json!({ "result": page }))
        .with_header("X-Total-Count", &rows.len().to_string())
        .with_header("Link", &links.join(","))
}

fn live(name: &str) -> Json {
    json!({ "name": name, "install_status": "1" })
}

type Handler = Box<dyn FnMut(&Request) -> Option<Response> + Send>;

struct Gated {
    world: World,
    handler: Arc<Mutex<Handler>>,
    _server: Server,
}

impl Gated {
    /// `web1` has access from before the gate; `others` are selected and have none.
    fn new(others: &[&str]) -> Option<Self> {
        let mut world = World::deployed()?;
        others.iter().for_each(|name| drop(world.azure.add_machine(workspace(name))));
        let handler = Arc::new(Mutex::new(Box::new(|_: &Request| None) as Handler));
        let shared = Arc::clone(&handler);
        let server = world.azure.serve(move |request| shared.lock().unwrap()(request));
        let source = format!(r#"url = "{}", query = "install_status=1""#, server.url());
        world.set("azure", &format!("trust = {{ servicenow = {{ {source} }} }}"));
        Some(Self { world, handler, _server: server })
    }

    fn answer(&self, handler: impl FnMut(&Request) -> Option<Response> + Send + 'static) {
        *self.handler.lock().unwrap() = Box::new(handler);
    }

    fn holds(&self, rows: Vec<Json>) {
        self.answer(move |request| Some(table(&rows, request)));
    }

    fn run(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
        let mut command = self.world.command(arguments);
        command.envs([("SERVICENOW_USERNAME", "reader"), ("SERVICENOW_PASSWORD", "pass word")]);
        let output = self.world.project.outcome(command.envs(variables.iter().copied()));
        assert!(!format!("{}{}", output.stdout, output.stderr).contains("pass word"));
        output
    }

    #[track_caller]
    fn assert_look_up_fails(&self, variables: &[(&str, &str)], words: &str) {
        self.run(&["enroll", "--yes"], variables).exits(1).says(words);
        self.world.assert_no_writes();
    }
}

#[test]
fn only_whole_names_from_rows_that_match_the_query_are_admitted() {
    let Some(gated) = Gated::new(&["web10", "web", "retired", "twin", "last"]) else { return };
    gated.world.azure.add_machine(workspace("TWIN").group("elsewhere"));
    let retired = json!({ "name": "retired", "install_status": "7" });
    let rows =
        [live("WEB1.corp.example"), Json::Null, Json::Null, Json::Null, retired, live("twin"), live("last")];
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&requests);
    gated.answer(move |request| {
        let mut seen = seen.lock().unwrap();
        seen.push(request.clone());
        Some(if seen.len() == 2 {
            Response::empty(429).with_header("Retry-After", "1")
        } else {
            table(&rows, request)
        })
    });
    let done = gated.run(&["enroll", "--yes", "--format", "json"], &[]).exits(0).json();
    assert_eq!(gated.world.readers(), ["last", "web1"]);
    let refused = done["refused"].as_array().unwrap();
    assert_eq!(
        refused.iter().map(|it| text(&it["name"])).collect::<Vec<_>>(),
        ["retired", "twin", "web", "web10"]
    );
    assert!(text(&refused[1]["reason"]).contains("ambiguous"));

    let requests = requests.lock().unwrap();
    let offsets: Vec<_> = requests.iter().map(|request| request.query("sysparm_offset").unwrap()).collect();
    assert_eq!(offsets, ["0", "2", "2", "4", "6"]);
    assert_eq!(requests[0].path(), "/api/now/table/cmdb_ci_server");
    assert_eq!(requests[0].query("sysparm_query").unwrap(), "install_status=1^ORDERBYsys_id");
    assert_eq!(requests[0].query("sysparm_fields").unwrap(), "install_status,name");
}

#[test]
fn revoking_is_shown_and_confirmed_like_any_removal() {
    let Some(gated) = Gated::new(&["web2"]) else { return };
    gated.holds(vec![live("web2")]);
    gated.run(&["enroll"], &[]).says_all(&["web1", "not in the trusted rows of cmdb_ci_server", "--yes"]);
    gated.world.assert_no_writes();
    gated.run(&["deploy", "--yes"], &[("SERVICENOW_PASSWORD", ""), ("SERVICENOW_TOKEN", "a-token")]).exits(0);
    assert_eq!(gated.world.readers(), ["web2"]);
}

#[test]
fn a_failed_or_empty_look_up_grants_nothing_and_revokes_nothing() {
    let Some(gated) = Gated::new(&["web2"]) else { return };
    gated.assert_look_up_fails(&[], "cannot reach");
    gated.holds(vec![live("web2")]);
    gated.assert_look_up_fails(&[("SERVICENOW_PASSWORD", "")], "SERVICENOW_TOKEN");
    gated.assert_look_up_fails(&[("SERVICENOW_PASSWORD", "wrong")], "check the credentials");
    gated.holds(vec![Json::Null, json!({ "name": "web2", "install_status": "7" })]);
    gated.assert_look_up_fails(&[], "lists no machine");
    gated.holds(vec![json!({ "name": "web2" })]);
    gated.assert_look_up_fails(&[], "no column `install_status`");
    gated.answer(|_| Some(Response::new(200, "<html>Your instance is hibernating</html>")));
    gated.assert_look_up_fails(&[], "not a list of rows");
    gated.answer(|_| Some(Response::empty(429).with_header("Retry-After", "3000")));
    gated.assert_look_up_fails(&[], "429");
    gated.answer(|request| Some(Response::empty(302).with_header("Location", &request.origin())));
    gated.assert_look_up_fails(&[], "302");
    gated.answer(|_| {
        std::thread::sleep(Duration::from_secs(60));
        None
    });
    gated.assert_look_up_fails(&[("SERVICENOW_TIMEOUT", "2")], "within 2 s");
}

#[test]
fn a_partial_look_up_grants_nothing_and_revokes_nothing() {
    let Some(gated) = Gated::new(&["web2"]) else { return };
    let second_page_is = |second: fn(&Request) -> Response| {
        gated.answer(move |request| match request.query("sysparm_offset").as_deref() {
            Some("0") => Some(table(&["web2", "a", "web1"].map(live), request)),
            _ => Some(second(request)),
        });
    };
    second_page_is(|_| Response::empty(403));
    gated.assert_look_up_fails(&[], "403");
    second_page_is(|request| table(&["a", "web1"].map(live), request));
    gated.assert_look_up_fails(&[], "changed while");
    second_page_is(|_| {
        let cancelled =
            json!({ "result": [], "error": { "message": "Transaction cancelled" }, "status": "failure" });
        Response::of(200, &cancelled).with_header("X-Total-Count", "3")
    });
    gated.assert_look_up_fails(&[], "part-way");
    gated.answer(|_| {
        Some(Response::of(200, &json!({ "result": [live("web2")] })).with_header("X-Total-Count", "5000"))
    });
    gated.assert_look_up_fails(&[], "pages stop");
}

#[test]
fn a_short_page_without_a_link_is_the_end_only_if_no_new_row_follows() {
    let Some(gated) = Gated::new(&["web2"]) else { return };
    let without_links = |rows: Vec<Json>| {
        gated.answer(move |request| {
            let page = Response::new(200, table(&rows, request).body);
            Some(page.with_header("X-Total-Count", &rows.len().to_string()))
        });
    };
    without_links(["web2", "a", "web1"].map(live).into());
    gated.assert_look_up_fails(&[], "pages stop");
    without_links(vec![Json::Null, live("web2")]);
    gated.run(&["enroll", "--yes"], &[]).exits(0);
    assert_eq!(gated.world.readers(), ["web2"]);
}

#[test]
fn a_shared_identity_cannot_be_gated() {
    let Some(mut world) = World::new() else { return };
    let identity = world.azure.add_identity("ops", "readers");
    world.set("azure", &format!(r#"identity = "{identity}", trust = {{ names = ["web1"] }}"#));
    world.assert_refused(&["trust", "identity"]);
}
