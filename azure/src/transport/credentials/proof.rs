//! What an application shows to the sign-in service, and where that comes from.

use azure_core::credentials::Secret;
use azure_core::http::headers::{AUTHORIZATION, CONTENT_LENGTH};
use azure_core::http::{ClientMethodOptions, Context, Method, Pipeline, PipelineSendOptions, Request, Url};
use azure_identity::ClientAssertion;
use serde_json::Value as Json;

use super::failure;
use crate::transport::failure::root_cause;
use crate::transport::retry;

#[derive(Debug, PartialEq, Clone, Copy)]
pub enum Proof {
    Secret,
    FederatedToken,
}

#[derive(Debug, PartialEq)]
pub enum Source {
    Value(Secret),
    File(String),
    /// A pipeline's token service, which knows the job by `token`.
    GitHubActions {
        url: Url,
        token: Secret,
    },
    AzurePipelines {
        url: Url,
        token: Secret,
        connection: String,
    },
}

/// Reads a proof each time that it is needed, since federated tokens last only minutes.
#[derive(Debug)]
pub struct ProofReader {
    source: Source,
    pipeline: Pipeline,
}

impl ProofReader {
    pub fn new(source: Source, http: &reqwest::Client) -> Self {
        Self {
            source,
            pipeline: Pipeline::new(None, None, retry::client_options(http), vec![], vec![], None),
        }
    }

    async fn read(&self) -> Result<String, String> {
        match &self.source {
            Source::Value(value) => Ok(value.secret().to_owned()),
            Source::File(path) => {
                let bytes = std::fs::read(path).map_err(|error| format!("cannot read {path}: {error}"))?;
                let text = dscc_model::text::decode(&bytes).map_err(|error| format!("{path}: {error}"))?;
                Ok(text.trim().to_owned())
            }
            Source::GitHubActions { url, token } => {
                let url = with_defaults(url, &[("audience", "api://AzureADTokenExchange")]);
                self.ask(Request::new(url, Method::Get), token, "value").await
            }
            Source::AzurePipelines { url, token, connection } => {
                let url = with_defaults(url, &[("api-version", "7.1"), ("serviceConnectionId", connection)]);
                let mut request = Request::new(url, Method::Post);
                request.insert_header("content-type", "application/json");
                request.insert_header(CONTENT_LENGTH, "0");
                // Without this, a refusal is a sign-in page with a status that means success.
                request.insert_header("x-tfs-fedauthredirect", "Suppress");
                self.ask(request, token, "oidcToken").await
            }
        }
    }

    async fn ask(&self, mut request: Request, job_token: &Secret, field: &str) -> Result<String, String> {
        let service = format!("the token service at {}", request.url().origin().ascii_serialization());
        request.insert_header(AUTHORIZATION, format!("Bearer {}", job_token.secret()));
        let options = PipelineSendOptions { skip_checks: true, ..Default::default() };
        let response = self.pipeline.send(&Context::new(), &mut request, Some(options)).await;
        let response = response.map_err(|error| format!("cannot reach {service}: {}", root_cause(&error)))?;
        let reply: Json = serde_json::from_slice(response.body()).unwrap_or_default();
        match reply[field].as_str() {
            Some(token) => Ok(token.to_owned()),
            None => {
                let message = reply["message"].as_str().unwrap_or("no token");
                Err(format!("{service} answered {}: {message}", u16::from(response.status())))
            }
        }
    }
}

/// Adds the parameters that the address does not have yet.
fn with_defaults(url: &Url, defaults: &[(&str, &str)]) -> Url {
    let mut whole = url.clone();
    for (name, value) in defaults {
        if !url.query_pairs().any(|(given, _)| given == *name) {
            whole.query_pairs_mut().append_pair(name, value);
        }
    }
    whole
}

#[async_trait::async_trait]
impl ClientAssertion for ProofReader {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        self.read().await.map_err(failure)
    }
}
