//! The `external` protocol by itself.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use dscc_fake_azure::{FakeAzure, STORAGE_ACCOUNT, SUBSCRIPTION};
use serde_json::{Value as Json, json};

use crate::checkout::{Checkout, DSCC, fail, succeed};

fn request(parameters: Json) -> Json {
    let mut all = json!({ "subscription": SUBSCRIPTION, "storage_account": STORAGE_ACCOUNT });
    all.as_object_mut().unwrap().extend(parameters.as_object().unwrap().clone());
    json!({ "path": "examples/fleet", "parameters": all.to_string() })
}

fn with(mut request: Json, key: &str, value: &str) -> Json {
    request[key] = value.into();
    request
}

fn external(checkout: &Checkout, request: impl ToString) -> Command {
    fs::write(checkout.path("request"), request.to_string()).unwrap();
    let mut command = Command::new(DSCC);
    command
        .arg("external")
        .current_dir(checkout.path(""))
        .stdin(File::open(checkout.path("request")).unwrap());
    command
}

fn answer(checkout: &Checkout, request: Json) -> Json {
    serde_json::from_str(&succeed(&mut external(checkout, request))).unwrap()
}

fn inner(text: &Json) -> Json {
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

#[test]
fn the_fingerprint_follows_what_is_deployed_and_nothing_else() {
    let checkout = Checkout::new();
    let first = answer(&checkout, request(json!({})));
    assert!(first.as_object().unwrap().values().all(Json::is_string), "{first}");
    assert!(!checkout.path(".terraform").exists() && !checkout.path("examples/fleet/dist").exists());

    let absolute = with(request(json!({})), "path", checkout.path("examples/fleet").to_str().unwrap());
    assert_eq!(answer(&Checkout::new(), absolute), first);

    let mut seen = vec![first["fingerprint"].clone()];
    for (from, to) in [
        ("every night", "every week"),
        ("0644", "0640"),
        ("orders-1", "orders-3"),
        ("\"uksouth\"", "\"uksouth\"\n  trust = { names = [\"web1\"] }"),
    ] {
        checkout.edit("examples/fleet/main.dsc", from, to);
        let fingerprint = answer(&checkout, request(json!({})))["fingerprint"].clone();
        assert!(!seen.contains(&fingerprint), "{to}");
        seen.push(fingerprint);
    }
}

#[test]
fn a_held_package_gives_one_fingerprint_from_any_folder() {
    let fingerprint = || {
        let checkout = Checkout::new();
        let project = checkout.path("examples/management-group");
        succeed(
            Command::new(DSCC)
                .args(["build", "--params", "example.params.json", "-o", "old"])
                .current_dir(&project),
        );
        let files = json!([project.join("example.params.json")]).to_string();
        let held = json!({ "released": "old/Estate.zip", "umask": "077" }).to_string();
        answer(&checkout, json!({ "path": project, "parameter_files": files, "parameters": held }))["fingerprint"].clone()
    };
    assert_eq!(fingerprint(), fingerprint());
}

#[test]
fn values_arrive_as_data_with_their_types() {
    let checkout = Checkout::new();
    let tricky = "$(touch pwned) `x` \"q\" ${y}";
    let given = request(json!({ "locations": ["UK West", "uksouth"], "web_tags": { "role": tricky } }));
    let result = answer(&checkout, with(given, "owner", "terraform"));
    let rule = inner(&inner(&result["definitions"])["web"]["policy_rule"]);
    let conditions = rule["if"]["allOf"].as_array().unwrap();
    assert!(conditions.contains(&json!({ "field": "tags['role']", "equals": tricky })), "{rule}");
    assert!(conditions.contains(&json!({ "field": "location", "in": ["uksouth", "ukwest"] })), "{rule}");

    for (name, file) in inner(&result["blobs"]).as_object().unwrap() {
        let bytes = fs::read(checkout.path(file.as_str().unwrap())).unwrap();
        assert!(name.ends_with(&format!("-{}.zip", dscc_model::text::sha256(&bytes))), "{name}");
    }
}

#[test]
fn a_bad_request_is_refused_with_its_cause() {
    let checkout = Checkout::new();
    let good = || request(json!({}));
    for (request, words) in [
        ("path=x".to_owned(), "not a JSON object of strings"),
        (json!({}).to_string(), "missing field `path`"),
        (with(good(), "pth", "x").to_string(), "unknown field `pth`"),
        (with(good(), "parameters", "[1]").to_string(), "`parameters` must be a JSON object"),
        (with(good(), "parameter_files", "[\"absent.json\"]").to_string(), "absent.json"),
        (with(good(), "package_folder", "x").to_string(), "only with"),
        (request(json!({ "subscriptoin": "x" })).to_string(), "subscriptoin"),
        (request(json!({ "locations": "uksouth" })).to_string(), "list<string>"),
    ] {
        fail(&mut external(&checkout, request), words);
    }

    checkout.edit("examples/fleet/main.dsc", "\"uksouth\"", "\"uksouth\"\n  trust = { names = [\"web1\"] }");
    fail(&mut external(&checkout, with(good(), "owner", "terraform")), "`trust`");
}

#[test]
fn assignments_that_would_fight_are_refused_at_plan_time() {
    let checkout = Checkout::new();
    checkout.edit("examples/fleet/main.dsc", "/srv/shop/robots.txt", "/etc/issue.net");
    fail(
        &mut external(&checkout, with(request(json!({})), "owner", "terraform")),
        "can select the same machine",
    );
}

#[test]
fn a_source_that_changed_after_the_plan_is_not_deployed() {
    let Some(azure) = FakeAzure::without_storage() else { return };
    let checkout = Checkout::new();
    let planned = answer(&checkout, request(json!({})));
    checkout.edit("examples/fleet/files/robots.txt", "checkout", "basket");
    let request = with(request(json!({})), "fingerprint", planned["fingerprint"].as_str().unwrap());
    let mut deploy = checkout.command(&azure, Path::new(DSCC), "");
    fail(deploy.args(["external", "deploy"]).env("DSCC_REQUEST", request.to_string()), "since the plan");
    assert!(azure.exchanges().is_empty());
}

#[test]
fn what_terraform_owns_is_never_taken_for_dsccs_own() {
    let Some(azure) = FakeAzure::start() else { return };
    let checkout = Checkout::new();
    let result = answer(&checkout, with(request(json!({})), "owner", "terraform"));
    for (key, assignment) in inner(&result["assignments"]).as_object().unwrap() {
        let definition = &inner(&result["definitions"])[key];
        let (definition_id, id) =
            (assignment["definition_id"].as_str().unwrap(), &inner(&result["assignment_ids"])[key]);
        let rule = inner(&definition["policy_rule"]);
        azure.put(
            definition_id,
            json!({ "properties": { "metadata": inner(&definition["metadata"]), "policyRule": rule } }),
        );
        let properties =
            json!({ "metadata": inner(&assignment["metadata"]), "policyDefinitionId": definition_id });
        azure.put(id.as_str().unwrap(), json!({ "properties": properties }));
    }
    let dscc = |verb: &str| {
        let mut command = checkout.command(&azure, Path::new(DSCC), "examples/fleet");
        command.args([verb, "--yes", "--params", "example.params.json"]);
        command
    };
    fail(&mut dscc("deploy"), "Terraform");
    succeed(&mut dscc("destroy"));
    assert!(azure.writes().is_empty());
    assert_eq!(azure.list("policyAssignments").len(), 3);
}

#[test]
fn terraforms_assignment_spares_an_exempt_machine_before_the_exemption_exists() {
    let checkout = Checkout::new();
    let lab = format!("/subscriptions/{SUBSCRIPTION}/resourceGroups/lab");
    let web = || {
        let result = answer(&checkout, with(request(json!({})), "owner", "terraform"));
        let web = inner(&result["assignments"])["web"].take();
        (web["not_scopes"].clone(), inner(&web["parameters"])["EnableAutoRemediation"]["value"].take())
    };
    let exempt = format!(r#"assignment web {{ exempt = [{{ scope = "{lab}", reason = "Frozen" }}]"#);
    checkout.edit("examples/fleet/main.dsc", "assignment web {", &exempt);
    assert_eq!(web(), (json!([lab]), json!("true")));
    checkout.edit("examples/fleet/main.dsc", r#""Frozen""#, r#""Frozen", until = "2099-01-01""#);
    assert_eq!(web(), (json!([]), json!("false")));
}
