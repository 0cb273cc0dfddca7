//! What a host gives a program to sign in with: a managed identity's endpoint, or a pipeline's token service.

use std::path::PathBuf;
use std::sync::Mutex;

use serde_json::json;
use time::OffsetDateTime;

use crate::http::{Request, Response, Server};
use crate::login::{self, FEDERATED_ASSERTION, LIFETIME_SECONDS};
use crate::{CLIENT_ID, FakeAzure};

/// The id of the one service connection in Azure DevOps.
pub const SERVICE_CONNECTION: &str = "c0ec7100-0000-4000-8000-000000000004";
/// What a job shows to its pipeline's token service.
pub const JOB_TOKEN: &str = "a-made-up-job-token";
/// What App Service puts in `IDENTITY_HEADER`.
pub const IDENTITY_HEADER: &str = "a-made-up-identity-header";
const ARC_KEY: &str = "a-made-up-arc-key";

/// Where the program that signs in runs.
#[derive(Clone, Debug)]
pub enum Issuer {
    VirtualMachine,
    /// It writes its challenge to `file`, and tells the client to read `named`.
    Arc {
        file: PathBuf,
        named: String,
    },
    AppService,
    CloudShell,
    GitHubActions,
    AzurePipelines,
}

impl FakeAzure {
    /// Starts the issuer's endpoint. It answers with each status of `failures` before it works.
    pub fn serve_tokens(&self, issuer: Issuer, failures: &[u16]) -> Server {
        let is_remote = matches!(issuer, Issuer::GitHubActions | Issuer::AzurePipelines);
        let failures = Mutex::new(Vec::from(failures).into_iter());
        let answer = move |request: &Request| match failures.lock().expect("no handler panics").next() {
            Some(status) => Some(refuse(status, "The service is not ready.")),
            None => Some(issuer.answer(request)),
        };
        // A managed identity's endpoint is on the machine itself, and has no certificate.
        if is_remote { self.serve(answer) } else { Server::start(None, answer) }
    }
}

impl Issuer {
    fn answer(&self, request: &Request) -> Response {
        let is_job = request.header("authorization") == Some(&format!("Bearer {JOB_TOKEN}"));
        let method = if matches!(self, Self::CloudShell | Self::AzurePipelines) { "POST" } else { "GET" };
        if request.method != method {
            return refuse(405, "The method is not allowed.");
        }
        match self {
            Self::GitHubActions if !is_job => Response::empty(401),
            Self::GitHubActions => match request.query("audience").as_deref() {
                Some("api://AzureADTokenExchange") => {
                    Response::of(200, &json!({ "value": FEDERATED_ASSERTION }))
                }
                _ => Response::of(200, &json!({ "value": "an.assertion.for-another-audience" })),
            },
            Self::AzurePipelines => pipelines_token(request, is_job),
            Self::AppService if request.header("x-identity-header") != Some(IDENTITY_HEADER) => {
                refuse(401, "The X-IDENTITY-HEADER is missing.")
            }
            Self::AppService => managed_token(request),
            _ if request.header("metadata") != Some("true") => {
                refuse(400, "Required metadata header not specified")
            }
            Self::Arc { file, named }
                if request.header("authorization") != Some(&format!("Basic {ARC_KEY}")) =>
            {
                std::fs::write(file, ARC_KEY).expect("the key's folder exists");
                refuse(401, "Missing Basic Authorization header")
                    .with_header("www-authenticate", &format!("Basic realm={named}"))
            }
            Self::VirtualMachine | Self::Arc { .. } | Self::CloudShell => managed_token(request),
        }
    }
}

fn pipelines_token(request: &Request, is_job: bool) -> Response {
    let refuse = |status, message: &str| Response::of(status, &json!({ "message": message }));
    if !is_job && request.header("x-tfs-fedauthredirect") != Some("Suppress") {
        Response::new(203, "<html>Azure DevOps Services | Sign In</html>")
    } else if !is_job {
        refuse(401, "TF400813: The user is not authorized to access this resource.")
    } else if request.query("api-version").is_none() {
        refuse(400, "No api-version was supplied for the \"POST\" request.")
    } else if request.query("serviceConnectionId").as_deref() != Some(SERVICE_CONNECTION) {
        refuse(404, "No service connection found with that identifier.")
    } else {
        Response::of(200, &json!({ "oidcToken": FEDERATED_ASSERTION }))
    }
}

fn managed_token(request: &Request) -> Response {
    let resource = match request.method.as_str() {
        "POST" => login::form_field(request, "resource"),
        _ if request.query("api-version").is_none() => return refuse(400, "The api-version is missing."),
        _ => request.query("resource").unwrap_or_default(),
    };
    if request.query("client_id").is_some_and(|client| client != CLIENT_ID) {
        return refuse(400, "Identity not found");
    }
    if resource.is_empty() || resource.ends_with("/.default") {
        return refuse(400, "AADSTS500011: The resource principal was not found in the tenant.");
    }
    let expires = OffsetDateTime::now_utc().unix_timestamp() + LIFETIME_SECONDS;
    let reply = json!({
        "access_token": login::token(resource.trim_end_matches('/')), "expires_on": expires.to_string(),
        "resource": resource, "token_type": "Bearer",
    });
    Response::of(200, &reply)
}

fn refuse(status: u16, description: &str) -> Response {
    Response::of(status, &json!({ "error": "invalid_request", "error_description": description }))
}
