//! A stateful stand-in for Azure, over TLS on loopback, for tests and benchmarks.
//!
//! Invariants:
//! - It shares no code with dscc's client or emitters, so that one mistake cannot be made on both sides. It
//!   uses dscc's package crate only to make up what an agent would report.
//! - Whatever it starts, and whatever the calling thread starts afterwards, can reach loopback only.
//! - What it does not understand it refuses: it never answers a request or a query by guessing.
//! - Where Azure's behaviour is not documented, it takes the reading that is hardest on a client.

mod agent;
mod arm;
mod blob;
mod expression;
mod graph;
pub mod http;
mod identity;
mod kql;
mod login;
mod machine;
mod mishaps;
mod openapi;
mod portal;
mod report;
mod rule;
mod sandbox;
mod service;
mod state;
mod traffic;

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use http::{Request, Response, Server};
use sandbox::Sandbox;
use traffic::Cloud;

pub use identity::{IDENTITY_HEADER, Issuer, JOB_TOKEN, SERVICE_CONNECTION};
pub use machine::Machine;
pub use report::{Report, Trim};
pub use state::Settings;
pub use traffic::{Exchange, Fault, Service, When};

pub const TENANT: &str = "7e9a0000-0000-4000-8000-000000000001";
pub const CLIENT_ID: &str = "c11e0000-0000-4000-8000-000000000002";
pub const CLIENT_SECRET: &str = "a-made-up-client-secret";
/// The subscription that exists from the start, under [`ROOT_GROUP`].
pub const SUBSCRIPTION: &str = "00000000-0000-4000-8000-00000000d5cc";
pub const SCOPE: &str = "/subscriptions/00000000-0000-4000-8000-00000000d5cc";
pub const ROOT_GROUP: &str = "root";
pub const STORAGE_ACCOUNT: &str = "/subscriptions/00000000-0000-4000-8000-00000000d5cc/resourceGroups/ops\
     /providers/Microsoft.Storage/storageAccounts/acmeops";

/// One tenant, with its own endpoints and its own storage account. It stops when dropped.
pub struct FakeAzure {
    sandbox: &'static Sandbox,
    cloud: Arc<Cloud>,
    login: Server,
    arm: Server,
    blob: Server,
}

impl FakeAzure {
    /// Starts a fake whose blobs are in Azurite, and moves the calling thread into the private network.
    /// `None` has already been reported as a test that cannot run.
    pub fn start() -> Option<Self> {
        let sandbox = Sandbox::enter()?;
        Some(Self::new(sandbox, Some(blob::Storage::new(sandbox)?)))
    }

    /// Like [`Self::start`], for tests that touch no blob and need not wait for Azurite.
    pub fn without_storage() -> Option<Self> {
        Some(Self::new(Sandbox::enter()?, None))
    }

    fn new(sandbox: &'static Sandbox, storage: Option<blob::Storage>) -> Self {
        let cloud = Arc::new(Cloud::new(storage));
        let serve = |service| {
            let cloud = Arc::clone(&cloud);
            Server::start(sandbox.server_tls(), move |request| cloud.answer(service, request))
        };
        let (login, arm, blob) = (serve(Service::Login), serve(Service::Arm), serve(Service::Blob));
        Self { sandbox, cloud, login, arm, blob }
    }

    /// Starts another HTTPS server that [`Self::env`] trusts. A handler that returns `None` hangs up.
    pub fn serve(&self, handler: impl Fn(&Request) -> Option<Response> + Send + Sync + 'static) -> Server {
        Server::start(self.sandbox.server_tls(), handler)
    }

    pub fn authority(&self) -> String {
        self.login.url()
    }

    pub fn arm_endpoint(&self) -> String {
        self.arm.url()
    }

    pub fn blob_endpoint(&self) -> String {
        self.blob.url()
    }

    /// The certificate that signs every endpoint.
    pub fn ca_file(&self) -> PathBuf {
        self.sandbox.file("ca.pem")
    }

    /// A file for `AZURE_FEDERATED_TOKEN_FILE`, holding the assertion that the token endpoint accepts.
    pub fn federated_token_file(&self) -> PathBuf {
        self.sandbox.file("federated-token")
    }

    pub fn arm_token(&self) -> String {
        login::token(&self.arm_endpoint())
    }

    pub fn storage_token(&self) -> String {
        login::token(login::STORAGE_AUDIENCE)
    }

    /// What points dscc at this fake, with a client secret.
    pub fn env(&self) -> Vec<(&'static str, String)> {
        vec![
            ("AZURE_TENANT_ID", TENANT.into()),
            ("AZURE_CLIENT_ID", CLIENT_ID.into()),
            ("AZURE_CLIENT_SECRET", CLIENT_SECRET.into()),
            ("AZURE_AUTHORITY_HOST", self.authority()),
            ("DSCC_ARM_ENDPOINT", self.arm_endpoint()),
            ("DSCC_BLOB_ENDPOINT", self.blob_endpoint()),
            ("SSL_CERT_FILE", self.ca_file().display().to_string()),
        ]
    }

    /// A command with [`Self::env`], and without the developer's own credentials, webhooks and proxies.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            let private = ["AZURE", "ARM_", "SSL_CERT_", "DSCC_SLACK", "DSCC_TEAMS", "SERVICENOW_"];
            let hosts = ["ACTIONS_ID_", "SYSTEM_", "IDENTITY_", "IMDS_", "MSI_", "DSCC_IDENTITY_"];
            if private.iter().chain(&hosts).any(|prefix| upper.starts_with(prefix))
                || upper.ends_with("_PROXY")
            {
                command.env_remove(name);
            }
        }
        command.envs(self.env());
        command
    }

    /// Sends one request to Resource Manager with a valid token, as another client would.
    pub fn request(&self, method: &str, target: &str, body: Option<&serde_json::Value>) -> Response {
        let request = Request::new(method, target.trim_start_matches(&self.arm_endpoint()))
            .with_header("authorization", &format!("Bearer {}", self.arm_token()))
            .with_header("content-type", "application/json")
            .with_body(body.map(ToString::to_string).unwrap_or_default());
        http::send(self.sandbox.client_tls(), self.arm.port(), &request).expect("the fake answers")
    }
}

impl Drop for FakeAzure {
    fn drop(&mut self) {
        self.clear_faults();
    }
}
