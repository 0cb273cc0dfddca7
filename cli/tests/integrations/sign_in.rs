//! Signing in from a pipeline or with a managed identity. Each test names a mock as the endpoint, and runs in the
//! fake's own network, so no default address is ever tried.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use dscc_fake_azure::{CLIENT_ID, IDENTITY_HEADER, Issuer, JOB_TOKEN, SERVICE_CONNECTION, Service, TENANT};
use dscc_testkit::project::Outcome;

use crate::checkout::DSCC;
use crate::world::{DeployOutcome, World};

type Variables<'a> = &'a [(&'a str, &'a str)];

const OIDC: Variables = &[("ARM_USE_OIDC", "true"), ("ARM_TENANT_ID", TENANT), ("ARM_CLIENT_ID", CLIENT_ID)];
const MANAGED: (&str, &str) = ("AZURE_USE_MSI", "true");

/// Runs `command` with these variables as its only credential. An Azure CLI is there, and must not be asked.
fn signed_in(world: &World, mut command: Command, variables: Variables) -> Outcome {
    world.project.write("bin/az", format!("#!/bin/sh\n: >'{}/az-was-run'\n", world.dir().display()));
    fs::set_permissions(world.project.path("bin/az"), fs::Permissions::from_mode(0o755)).unwrap();
    command.env_remove("AZURE_TENANT_ID").env_remove("AZURE_CLIENT_ID").env_remove("AZURE_CLIENT_SECRET");
    command.env("PATH", format!("{}/bin:/usr/bin:/bin", world.dir().display()));
    let outcome = world.project.outcome(command.envs(variables.iter().copied()));
    assert!(!world.project.path("az-was-run").exists(), "it fell back to the Azure CLI: {outcome}");
    assert!(!outcome.stderr.contains(JOB_TOKEN) && !outcome.stderr.contains("eyJ"), "{outcome}");
    outcome
}

/// A plan needs a token for Resource Manager and one for storage. It exits with 3 once it has both.
fn plan(world: &World, variables: Variables) -> Outcome {
    signed_in(world, world.command(&["plan"]), variables)
}

#[test]
fn oidc_without_a_token_service_is_an_error_and_not_somebody_elses_login() {
    let Some(world) = World::new() else { return };
    plan(&world, OIDC).exits(1).says_all(&["ARM_USE_OIDC", "id-token: write", "Azure Pipelines"]);
    plan(&world, &[("ARM_USE_OIDC", "yes")]).exits(1).says("must be true or false");
    plan(&world, &[("ARM_USE_AKS_WORKLOAD_IDENTITY", "true")]).exits(1).says("AZURE_FEDERATED_TOKEN_FILE");
    plan(&world, &[("ARM_USE_CLI", "false")]).exits(1).says("ARM_USE_CLI");
    assert!(world.azure.exchanges().is_empty());
}

#[test]
fn oidc_works_in_azure_pipelines_with_each_spelling() {
    let Some(world) = World::new() else { return };
    let service = world.azure.serve_tokens(Issuer::AzurePipelines, &[503]);
    let url =
        &format!("{}/org/project/_apis/distributedtask/hubs/build/plans/1/jobs/2/oidctoken", service.url());
    let (address, token) = (("SYSTEM_OIDCREQUESTURI", &**url), ("SYSTEM_ACCESSTOKEN", JOB_TOKEN));
    let connection = ("ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID", SERVICE_CONNECTION);
    let with = |variables: Variables| plan(&world, &[OIDC, variables].concat());
    with(&[address, token, connection]).exits(3);
    with(&[
        ("ARM_OIDC_REQUEST_URL", url),
        ("ARM_OIDC_REQUEST_TOKEN", JOB_TOKEN),
        ("ARM_OIDC_AZURE_SERVICE_CONNECTION_ID", SERVICE_CONNECTION),
    ])
    .exits(3);
    let from_the_task = [
        ("AZURESUBSCRIPTION_SERVICE_CONNECTION_ID", SERVICE_CONNECTION),
        ("AZURESUBSCRIPTION_TENANT_ID", TENANT),
        ("AZURESUBSCRIPTION_CLIENT_ID", CLIENT_ID),
    ];
    plan(&world, &[&[OIDC[0], address, token], &from_the_task[..]].concat()).exits(3);

    with(&[address, connection]).exits(1).says("SYSTEM_ACCESSTOKEN: $(System.AccessToken)");
    with(&[address, token]).exits(1).says("ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID");
    with(&[address, token, (connection.0, "another")]).exits(1).says("No service connection found");
    with(&[address, (token.0, "expired"), connection]).exits(1).says("TF400813");
}

#[test]
fn oidc_outlasts_a_fault_of_githubs_token_service() {
    let Some(world) = World::new() else { return };
    let service = world.azure.serve_tokens(Issuer::GitHubActions, &[502]);
    let url = format!("{}/token?api-version=2.0", service.url());
    let job = [("ACTIONS_ID_TOKEN_REQUEST_URL", &*url), ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", JOB_TOKEN)];
    plan(&world, &[OIDC, &job].concat()).exits(3);
}

#[test]
fn a_virtual_machines_endpoint_is_waited_for_and_never_reached_through_a_proxy() {
    let Some(world) = World::new() else { return };
    let proxy = world.azure.serve(|_| None);
    let proxy = format!("http://127.0.0.1:{}", proxy.port());
    let endpoint = world.azure.serve_tokens(Issuer::VirtualMachine, &[404, 410, 429, 500]);
    let url = &endpoint.url();
    plan(&world, &[MANAGED, ("DSCC_IDENTITY_ENDPOINT", url), ("HTTP_PROXY", &proxy)]).exits(3);
    let terraform =
        |client| [("ARM_USE_MSI", "true"), ("ARM_MSI_ENDPOINT", &**url), ("ARM_CLIENT_ID", client)];
    plan(&world, &terraform(CLIENT_ID)).exits(3);
    plan(&world, &terraform("another")).exits(1).says_all(&["managed identity", "Identity not found"]);
    assert!(world.azure.exchanges().iter().all(|it| it.service != Service::Login));
}

#[test]
fn hosted_identities_work_in_app_service_and_cloud_shell() {
    let Some(world) = World::new() else { return };
    let app = world.azure.serve_tokens(Issuer::AppService, &[404, 410]);
    plan(&world, &[MANAGED, ("IDENTITY_ENDPOINT", &app.url()), ("IDENTITY_HEADER", IDENTITY_HEADER)])
        .exits(3);
    let shell = world.azure.serve_tokens(Issuer::CloudShell, &[]);
    plan(&world, &[MANAGED, ("MSI_ENDPOINT", &shell.url())]).exits(3);
}

#[test]
fn hosted_identities_work_on_arc_which_gets_no_file_but_its_own_key() {
    let Some(world) = World::new() else { return };
    fs::create_dir_all(world.project.path("opt/azcmagent/tokens")).unwrap();
    let on_arc = |written: &str, named: &str, more: Variables| {
        let (file, named) = (world.project.path("opt/azcmagent").join(written), named.to_owned());
        let endpoint = world.azure.serve_tokens(Issuer::Arc { file, named }, &[]);
        let mut command = world.azure.command("unshare");
        let script = r#"mount --bind opt /var/opt && exec "$0" plan"#;
        command.args(["--mount", "sh", "-c", script, DSCC]).current_dir(world.dir());
        let url = &*endpoint.url();
        signed_in(
            &world,
            command,
            &[&[MANAGED, ("IDENTITY_ENDPOINT", url), ("IMDS_ENDPOINT", url)], more].concat(),
        )
    };
    let key = "/var/opt/azcmagent/tokens/1.key";
    on_arc("tokens/1.key", key, &[]).exits(3);
    on_arc("tokens/1.key", key, &[("AZURE_CLIENT_ID", CLIENT_ID)]).exits(1).says("system-assigned");
    on_arc("other.key", "/var/opt/azcmagent/tokens/../other.key", &[]).exits(1).says("not a key");
    on_arc("tokens/1.key", "/var/opt/azcmagent/tokens/2.key", &[]).exits(1).says("himds");
}
