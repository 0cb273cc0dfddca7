//! The marks on what a deploy has left in Azure.

use dscc_fake_azure::http::Request;
use dscc_fake_azure::{FakeAzure, Machine};
use dscc_testkit::project::Project;
use serde_json::{Value as Json, json};

use crate::{DSCC, copy};

const CONTAINER: &str = "dscc-shop";

fn restore(azure: &FakeAzure, project: &Project) {
    let frozen: Json = serde_json::from_str(&project.read("azure.json")).unwrap();
    azure.add_machine(Machine::linux("web1"));
    azure.add_machine(Machine::linux("old1"));
    for object in frozen["objects"].as_array().unwrap() {
        azure.put(object["id"].as_str().unwrap(), object.clone());
    }
    let put = |request: Request, metadata: &Json| {
        let headers = metadata.as_object().unwrap().iter();
        let request =
            headers.fold(request, |it, (name, value)| it.with_header(name, value.as_str().unwrap()));
        assert_eq!(azure.storage(request).status, 201);
    };
    put(Request::new("PUT", &format!("/{CONTAINER}?restype=container")), &frozen["container"]);
    for (name, metadata) in frozen["blobs"].as_object().unwrap() {
        let zip = project.path(&format!("packages/{}.zip", name.split('-').next().unwrap()));
        let request =
            Request::new("PUT", &format!("/{CONTAINER}/{name}")).with_header("x-ms-blob-type", "BlockBlob");
        put(request.with_body(std::fs::read(zip).unwrap()), metadata);
    }
}

#[test]
fn a_project_still_owns_all_that_it_deployed() {
    for is_deployed_again in [false, true] {
        let Some(azure) = FakeAzure::start() else { return };
        let project = copy();
        restore(&azure, &project);
        let run = |arguments: &[&str]| {
            project.outcome(azure.command(DSCC).args(arguments).current_dir(project.path("source")))
        };
        if is_deployed_again {
            let done = run(&["deploy", "--yes", "--format", "json"]).exits(0).json();
            assert_eq!(done["unowned"], json!([]));
            for change in done["changes"].as_array().unwrap() {
                let is_new = ["package", "remediation"].map(Json::from).contains(&change["kind"]);
                // Overlapping blocks whose rules change are covered by stand-ins until the deploy ends.
                let is_stand_in = change["name"].as_str().unwrap().ends_with("(stand-in)");
                assert!(is_new || is_stand_in || change["action"] == "update", "{change:#}");
            }
            assert!(azure.list("policyAssignments").iter().all(|it| !it.to_string().contains("stand-in")));
            run(&["plan"]).exits(0);
        }
        run(&["destroy", "--yes", "--delete-packages"]).exits(0);
        for kind in ["policyDefinitions", "policyAssignments", "policyExemptions", "roleAssignments"] {
            assert_eq!(azure.list(kind), Vec::<Json>::new());
        }
        assert!(azure.blobs(CONTAINER).iter().all(|name| !name.ends_with(".zip")));
    }
}
