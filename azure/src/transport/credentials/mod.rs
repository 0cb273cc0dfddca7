//! Signs in with the environment's credential, else the Azure CLI's. A managed identity only on request.

mod choice;
mod managed;
mod proof;

use std::sync::Arc;
use std::time::Duration;

use azure_core::cloud::CustomConfiguration;
use azure_core::credentials::TokenCredential;
use azure_core::error::ErrorKind;
use azure_core::http::Url;
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, ClientAssertion, ClientAssertionCredential,
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions,
};

use super::failure::{causes, root_cause, unreachable};
use super::{retry, variable};
use crate::{Error, Result};
use choice::{Environment, Method};
use managed::ManagedCredential;
use proof::{Proof, ProofReader};

const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(20);

/// Chooses a credential and proves it by getting a token for `scope`.
pub(super) async fn sign_in(
    http: &reqwest::Client,
    authority: &Url,
    scope: &str,
) -> Result<Arc<dyn TokenCredential>> {
    let method = Environment { get: &variable, has_arc_agent: managed::has_arc_agent() }.choose()?;
    let (name, timeout) = match &method {
        Method::Application { variable, .. } => (Some(*variable), SIGN_IN_TIMEOUT),
        Method::Managed(_) => (Some("the managed identity"), SIGN_IN_TIMEOUT + managed::PATIENCE),
        Method::Cli { .. } => (None, SIGN_IN_TIMEOUT),
    };
    let attempt = async {
        let credential = build(method, http, authority).await?;
        credential.get_token(&[scope], None).await?;
        Ok(credential)
    };
    let cause = match tokio::time::timeout(timeout, attempt).await {
        Ok(Ok(credential)) => return Ok(credential),
        Ok(Err(error)) if is_network(&error) => return Err(unreachable(&error, authority)),
        Ok(Err(error)) => root_cause(&error).lines().next().unwrap_or_default().to_owned(),
        Err(_) => format!("no answer in {} s", timeout.as_secs()),
    };
    Err(match name {
        Some(name) => Error::SignIn { method: name.to_owned(), cause },
        None => Error::NoCredentials { cause },
    })
}

fn is_network(error: &azure_core::Error) -> bool {
    causes(error).any(|error| error.is::<reqwest::Error>())
}

/// It keeps only the words of its cause, so that it is not taken for a failure to reach the sign-in service.
fn failure(cause: String) -> azure_core::Error {
    azure_core::Error::with_message(ErrorKind::Credential, cause)
}

async fn build(
    method: Method,
    http: &reqwest::Client,
    authority: &Url,
) -> azure_core::Result<Arc<dyn TokenCredential>> {
    let mut client_options = retry::client_options(http);
    let mut cloud = CustomConfiguration::default();
    cloud.authority_host = authority.to_string();
    client_options.cloud = Some(Arc::new(cloud.into()));
    Ok(match method {
        Method::Application { tenant, client, proof, source, .. } => {
            let reader = ProofReader::new(source, http);
            match proof {
                Proof::Secret => {
                    let secret = reader.secret(None).await?.into();
                    let options = ClientSecretCredentialOptions { client_options };
                    ClientSecretCredential::new(&tenant, client, secret, Some(options))?
                }
                Proof::FederatedToken => {
                    let options = ClientAssertionCredentialOptions { client_options };
                    ClientAssertionCredential::new(tenant, client, reader, Some(options))?
                }
            }
        }
        Method::Managed(identity) => Arc::new(ManagedCredential::new(identity)?),
        Method::Cli { tenant } => AzureCliCredential::new(Some(AzureCliCredentialOptions {
            tenant_id: tenant,
            ..Default::default()
        }))?,
    })
}
