//! The example pipelines. Their scripts run as written, each job in a fresh checkout, under a small stand-in for
//! the service that would run them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use dscc_fake_azure::http::Server;
use dscc_fake_azure::{
    CLIENT_ID, FakeAzure, Issuer, JOB_TOKEN, Machine, SERVICE_CONNECTION, STORAGE_ACCOUNT, SUBSCRIPTION,
    TENANT,
};
use dscc_testkit::{tool, workspace};
use serde_json::Value as Json;
use tempfile::TempDir;

use crate::checkout::{Checkout, DSCC, said, succeed};

const WORKFLOW: &str = ".github/workflows/dscc.yml";
const PIPELINE: &str = ".azure-pipelines/dscc.yml";
const REPOSITORY: &str = "examples/fleet";

fn read(file: &str) -> Option<Json> {
    let json = succeed(Command::new(tool("yaml-to-json")?).arg(workspace().join(REPOSITORY).join(file)));
    Some(serde_json::from_str(&json).unwrap())
}

fn items(list: &Json) -> &[Json] {
    list.as_array().unwrap()
}

/// GitHub or Azure DevOps, with the settings that the manual asks for.
struct Service {
    azure: FakeAzure,
    tokens: Server,
    /// Holds the release and the artifact.
    storage: TempDir,
    variables: BTreeMap<&'static str, String>,
}

/// One job's machine.
struct Runner<'a> {
    service: &'a Service,
    checkout: Checkout,
    environment: BTreeMap<String, String>,
    log: String,
}

impl Service {
    fn new(issuer: Issuer) -> Option<Self> {
        let (azure, storage) = (FakeAzure::start()?, TempDir::new().unwrap());
        azure.add_machine(Machine::linux("web1").tag("role", "web"));
        fs::create_dir(storage.path().join("release")).unwrap();
        symlink(DSCC, storage.path().join("release/dscc")).unwrap();
        succeed(Command::new("tar").args(["-czf", "dscc.tar.gz", "release"]).current_dir(&storage));
        let archive = storage.path().join("dscc.tar.gz");
        let variables = BTreeMap::from([
            ("DSCC_URL", format!("file://{}", archive.display())),
            ("DSCC_SHA256", dscc_model::text::sha256(&fs::read(&archive).unwrap()).to_lowercase()),
            ("AZURE_SUBSCRIPTION_ID", SUBSCRIPTION.into()),
            ("STORAGE_ACCOUNT_ID", STORAGE_ACCOUNT.into()),
        ]);
        Some(Self { tokens: azure.serve_tokens(issuer, &[]), azure, storage, variables })
    }

    fn runner(&self) -> Runner<'_> {
        let environment = BTreeMap::from([("PATH".into(), "/usr/bin:/bin".into())]);
        Runner { service: self, checkout: Checkout::new(), environment, log: String::new() }
    }

    fn artifact(&self, name: &Json) -> PathBuf {
        let folder = self.storage.path().join(name.as_str().unwrap());
        fs::create_dir_all(&folder).unwrap();
        folder
    }

    /// Gives the job's log, as an error if a step failed.
    fn github_job(&self, name: &str) -> Result<String, String> {
        let workflow = read(WORKFLOW).unwrap();
        let (job, mut runner) = (&workflow["jobs"][name], self.runner());
        for name in ["RUNNER_TEMP", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"] {
            runner.set(name, runner.checkout.path(name).display());
        }
        fs::create_dir(runner.checkout.path("RUNNER_TEMP")).unwrap();
        if job["permissions"]["id-token"] == "write" {
            runner.set("ACTIONS_ID_TOKEN_REQUEST_URL", self.tokens.url());
            runner.set("ACTIONS_ID_TOKEN_REQUEST_TOKEN", JOB_TOKEN);
        }
        runner.set_all(&workflow["env"]);
        items(&job["steps"]).iter().try_for_each(|step| runner.github_step(step))?;
        Ok(runner.log + &fs::read_to_string(runner.checkout.path("GITHUB_OUTPUT")).unwrap_or_default())
    }

    fn azure_stage(&self, name: &str) -> Result<String, String> {
        let pipeline = read(PIPELINE).unwrap();
        let job = &items(&pipeline["stages"]).iter().find(|stage| stage["stage"] == name).unwrap()["jobs"][0];
        let steps = job.get("steps").unwrap_or(&job["strategy"]["runOnce"]["deploy"]["steps"]);
        let mut runner = self.runner();
        for name in ["AGENT_TEMPDIRECTORY", "PIPELINE_WORKSPACE"] {
            fs::create_dir(runner.checkout.path(name)).unwrap();
            runner.set(name, runner.checkout.path(name).display());
        }
        runner.set("SYSTEM_OIDCREQUESTURI", self.tokens.url());
        self.variables.iter().for_each(|(name, value)| runner.set(name, value));
        items(steps).iter().try_for_each(|step| runner.azure_step(step))?;
        Ok(runner.log)
    }
}

impl Runner<'_> {
    fn set(&mut self, name: &str, value: impl ToString) {
        self.environment.insert(name.into(), value.to_string());
    }

    fn set_all(&mut self, variables: &Json) {
        for (name, value) in variables.as_object().into_iter().flatten() {
            let value = value.as_str().unwrap();
            match value.strip_prefix("${{ vars.").and_then(|rest| rest.strip_suffix(" }}")) {
                Some("AZURE_TENANT_ID") => self.set(name, TENANT),
                Some("AZURE_PLAN_CLIENT_ID" | "AZURE_DEPLOY_CLIENT_ID") => self.set(name, CLIENT_ID),
                Some(variable) => self.set(name, &self.service.variables[variable]),
                None => self.set(name, value.replace("$(System.AccessToken)", JOB_TOKEN)),
            }
        }
    }

    fn prepend_path(&mut self, folder: &str) {
        self.set("PATH", format!("{folder}:{}", self.environment["PATH"]));
    }

    fn bash(&mut self, options: &[&str], script: &Json) -> Result<String, String> {
        let mut command = self.service.azure.command("bash");
        command.env_remove("AZURE_TENANT_ID").env_remove("AZURE_CLIENT_ID").env_remove("AZURE_CLIENT_SECRET");
        command.args(options).args(["-c", script.as_str().unwrap()]).envs(&self.environment);
        let output = command.current_dir(self.checkout.path(REPOSITORY)).output().unwrap();
        self.log += &said(&output);
        if output.status.success() {
            Ok(String::from_utf8(output.stdout).unwrap())
        } else {
            Err(self.log.clone())
        }
    }

    fn upload(&self, file: &Json, artifact: &Json) {
        let file = self.checkout.path(REPOSITORY).join(file.as_str().unwrap());
        succeed(Command::new("cp").arg(file).arg(self.service.artifact(artifact)));
    }

    fn download(&self, artifact: &Json, folder: &Path) {
        succeed(Command::new("cp").arg("-rT").arg(self.service.artifact(artifact)).arg(folder));
    }

    fn github_step(&mut self, step: &Json) -> Result<(), String> {
        let with = &step["with"];
        self.set_all(&step["env"]);
        match step["uses"].as_str().map(|action| action.split('@').next().unwrap()) {
            None => {
                self.bash(&["-eo", "pipefail"], &step["run"])?;
                let added = fs::read_to_string(self.checkout.path("GITHUB_PATH")).unwrap_or_default();
                added.lines().for_each(|folder| self.prepend_path(folder));
            }
            Some("actions/checkout") => {}
            Some("actions/upload-artifact") => self.upload(&with["path"], &with["name"]),
            Some("actions/download-artifact") => {
                self.download(&with["name"], &self.checkout.path(REPOSITORY))
            }
            Some("github/codeql-action/upload-sarif") => self.upload(&with["sarif_file"], &"sarif".into()),
            Some(own) => {
                let action = read(&format!("{own}/action.yml")).unwrap();
                items(&action["runs"]["steps"]).iter().try_for_each(|step| self.github_step(step))?;
            }
        }
        Ok(())
    }

    fn azure_step(&mut self, step: &Json) -> Result<(), String> {
        self.set_all(&step["env"]);
        if let Some(template) = step["template"].as_str() {
            let template = read(&format!(".azure-pipelines/{template}")).unwrap();
            items(&template["steps"]).iter().try_for_each(|step| self.azure_step(step))?;
        } else if step["task"] == "AzureCLI@2" {
            self.set("AZURESUBSCRIPTION_SERVICE_CONNECTION_ID", SERVICE_CONNECTION);
            self.set("AZURESUBSCRIPTION_TENANT_ID", TENANT);
            self.set("AZURESUBSCRIPTION_CLIENT_ID", CLIENT_ID);
            self.bash(&[], &step["inputs"]["inlineScript"])?;
        } else if step["bash"].is_string() {
            let printed = self.bash(&[], &step["bash"])?;
            let added = printed.lines().filter_map(|line| line.strip_prefix("##vso[task.prependpath]"));
            added.for_each(|folder| self.prepend_path(folder));
        } else if step["publish"].is_string() {
            self.upload(&step["publish"], &step["artifact"]);
        } else if step["download"] == "current" {
            let folder = self.checkout.path("PIPELINE_WORKSPACE").join(step["artifact"].as_str().unwrap());
            self.download(&step["artifact"], &folder);
        } else {
            assert_eq!(step["checkout"], "self", "the stand-in does not know {step}");
        }
        Ok(())
    }
}

/// `changes` is how the plan's job says that there is something to deploy.
fn deploys_only_what_was_planned(
    mut service: Service,
    run: fn(&Service, &str) -> Result<String, String>,
    changes: &str,
) {
    assert!(run(&service, "plan").unwrap().contains(changes));
    assert!(service.azure.writes().is_empty());
    let late = service.azure.add_machine(Machine::linux("web2").tag("role", "web"));
    let refusal = run(&service, "deploy").unwrap_err();
    assert!(service.azure.list("policyAssignments").is_empty(), "{refusal}");

    service.azure.remove(&late);
    run(&service, "deploy").unwrap();
    assert_eq!(service.azure.list("policyAssignments").len(), 3);
    let settled = run(&service, "plan").unwrap();
    assert!(!settled.contains(changes), "{settled}");

    service.azure.forbid("GET", "policyDefinitions");
    assert!(run(&service, "plan").unwrap_err().contains("Reader"));
    service.variables.insert("DSCC_SHA256", "0".repeat(64));
    assert!(run(&service, "plan").unwrap_err().contains("did NOT match"));
}

#[test]
fn the_github_workflow_deploys_only_what_was_planned() {
    let (Some(_), Some(service)) = (read(WORKFLOW), Service::new(Issuer::GitHubActions)) else { return };
    service.github_job("scan").unwrap();
    deploys_only_what_was_planned(service, Service::github_job, "changes=true");
}

#[test]
fn the_azure_pipeline_deploys_only_what_was_planned() {
    let (Some(_), Some(service)) = (read(PIPELINE), Service::new(Issuer::AzurePipelines)) else { return };
    deploys_only_what_was_planned(service, Service::azure_stage, "variable=changes;isOutput=true]true");
}

#[test]
fn a_private_repository_needs_no_code_scanning() {
    let Some(workflow) = read(WORKFLOW) else { return };
    let jobs = workflow["jobs"].as_object().unwrap();
    let scanning: Vec<_> = jobs.iter().filter(|(_, job)| job.to_string().contains("upload-sarif")).collect();
    let [(name, job)] = scanning[..] else { panic!("{scanning:?}") };
    assert!(job["if"].as_str().unwrap().contains("!github.event.repository.private"));
    assert_eq!(job["permissions"]["actions"], "read");
    assert!(jobs.values().all(|other| !other["needs"].to_string().contains(name)));
}
