//! Chooses a credential: the environment's, else the Azure CLI's. A managed identity only on request.

use std::sync::Arc;
use std::time::Duration;

use azure_core::cloud::CustomConfiguration;
use azure_core::credentials::{Secret, TokenCredential};
use azure_core::error::ErrorKind;
use azure_core::http::{ClientMethodOptions, Url};
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, ClientAssertion, ClientAssertionCredential,
    ClientAssertionCredentialOptions, ClientSecretCredential, ClientSecretCredentialOptions,
    ManagedIdentityCredential, ManagedIdentityCredentialOptions, UserAssignedId,
};

use super::failure::{causes, root_cause, unreachable};
use super::{https_url, retry, variable};
use crate::{Error, Result};

const SIGN_IN_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Debug, PartialEq)]
enum Method {
    /// `variable` holds, or leads to, the application's proof.
    Application {
        tenant: String,
        client: String,
        variable: &'static str,
        proof: Proof,
        source: Source,
    },
    ManagedIdentity {
        client: Option<String>,
    },
    Cli {
        tenant: Option<String>,
    },
}

#[derive(Debug, PartialEq, Clone, Copy)]
enum Proof {
    Secret,
    FederatedToken,
}

/// Where a secret or federated token comes from.
#[derive(Debug, PartialEq)]
enum Source {
    Value(Secret),
    File(String),
    /// The token service of GitHub Actions.
    Service {
        url: Url,
        token: Secret,
    },
}

/// In order of preference. Names that hold `FILE` give a path.
const PROOFS: [(&str, Proof); 6] = [
    ("AZURE_CLIENT_SECRET", Proof::Secret),
    ("AZURE_FEDERATED_TOKEN_FILE", Proof::FederatedToken),
    ("ARM_CLIENT_SECRET", Proof::Secret),
    ("ARM_CLIENT_SECRET_FILE_PATH", Proof::Secret),
    ("ARM_OIDC_TOKEN", Proof::FederatedToken),
    ("ARM_OIDC_TOKEN_FILE_PATH", Proof::FederatedToken),
];

const CERTIFICATES: [&str; 3] =
    ["AZURE_CLIENT_CERTIFICATE_PATH", "ARM_CLIENT_CERTIFICATE_PATH", "ARM_CLIENT_CERTIFICATE"];

fn choose(get: &dyn Fn(&str) -> Option<String>) -> Result<Method> {
    let is_on =
        |name: &str| get(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"));
    // An id comes from the family of variables that gave the proof, so that two set-ups do not mix.
    let id = |beside: &str, name: &str| {
        let families = if beside.starts_with("ARM_") { ["ARM", "AZURE"] } else { ["AZURE", "ARM"] };
        families.iter().find_map(|family| get(&format!("{family}_{name}")))
    };
    let fault =
        |variable: &str, problem: String| Error::Environment { variable: variable.to_owned(), problem };
    let application = |variable: &'static str, proof, source| {
        let family = variable.split('_').next().unwrap_or_default();
        let need = |name| {
            id(variable, name)
                .ok_or_else(|| fault(variable, format!("is set, so {family}_{name} must be too")))
        };
        Ok(Method::Application {
            tenant: need("TENANT_ID")?,
            client: need("CLIENT_ID")?,
            variable,
            proof,
            source,
        })
    };

    if let Some(switch) = ["AZURE_USE_MSI", "ARM_USE_MSI"].into_iter().find(|name| is_on(name)) {
        return Ok(Method::ManagedIdentity { client: id(switch, "CLIENT_ID") });
    }
    for (variable, proof) in PROOFS {
        if let Some(value) = get(variable) {
            let source =
                if variable.contains("FILE") { Source::File(value) } else { Source::Value(value.into()) };
            return application(variable, proof, source);
        }
    }
    if is_on("ARM_USE_OIDC") {
        for prefix in ["ARM_OIDC_REQUEST", "ACTIONS_ID_TOKEN_REQUEST"] {
            let name = format!("{prefix}_URL");
            if let (Some(url), Some(token)) = (get(&name), get(&format!("{prefix}_TOKEN"))) {
                let source = Source::Service { url: https_url(&name, &url)?, token: token.into() };
                return application("ARM_USE_OIDC", Proof::FederatedToken, source);
            }
        }
    }
    // Falling back to the CLI would act as somebody else than the user named.
    if let Some(name) = CERTIFICATES.into_iter().find(|name| get(name).is_some()) {
        let problem = "is set, but dscc does not read certificates: unset it, and sign in with \
                       `az login --service-principal --certificate`";
        return Err(fault(name, problem.to_owned()));
    }
    Ok(Method::Cli { tenant: id("AZURE_", "TENANT_ID") })
}

/// Chooses a credential and proves it by getting a token for `scope`.
pub(super) async fn sign_in(
    http: &reqwest::Client,
    authority: &Url,
    scope: &str,
) -> Result<Arc<dyn TokenCredential>> {
    let method = choose(&variable)?;
    let name = match &method {
        Method::Application { variable, .. } => Some(*variable),
        Method::ManagedIdentity { .. } => Some("the managed identity"),
        Method::Cli { .. } => None,
    };
    let attempt = async {
        let credential = build(method, http, authority).await?;
        credential.get_token(&[scope], None).await?;
        Ok(credential)
    };
    let cause = match tokio::time::timeout(SIGN_IN_TIMEOUT, attempt).await {
        Ok(Ok(credential)) => return Ok(credential),
        Ok(Err(error)) if is_network(&error) => return Err(unreachable(&error, authority)),
        Ok(Err(error)) => root_cause(&error).lines().next().unwrap_or_default().to_owned(),
        Err(_) => format!("no answer in {} s", SIGN_IN_TIMEOUT.as_secs()),
    };
    Err(match name {
        Some(name) => Error::SignIn { method: name.to_owned(), cause },
        None => Error::NoCredentials { cause },
    })
}

fn is_network(error: &azure_core::Error) -> bool {
    causes(error).any(|error| error.is::<reqwest::Error>())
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
            let reader = Reader { source, http: http.clone() };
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
        Method::ManagedIdentity { client } => {
            ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
                user_assigned_id: client.map(UserAssignedId::ClientId),
                ..Default::default()
            }))?
        }
        Method::Cli { tenant } => AzureCliCredential::new(Some(AzureCliCredentialOptions {
            tenant_id: tenant,
            ..Default::default()
        }))?,
    })
}

/// Reads a proof each time that it is needed, since federated tokens last only minutes.
#[derive(Debug)]
struct Reader {
    source: Source,
    http: reqwest::Client,
}

impl Reader {
    async fn read(&self) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
        match &self.source {
            Source::Value(value) => Ok(value.secret().to_owned()),
            Source::File(path) => Ok(dscc_model::text::decode(&std::fs::read(path)?)?.trim().to_owned()),
            Source::Service { url, token } => {
                let mut url = url.clone();
                url.query_pairs_mut().append_pair("audience", "api://AzureADTokenExchange");
                let reply =
                    self.http.get(url).bearer_auth(token.secret()).send().await?.error_for_status()?;
                let reply: serde_json::Value = serde_json::from_slice(&reply.bytes().await?)?;
                Ok(reply["value"].as_str().ok_or("the token service sent no token")?.to_owned())
            }
        }
    }
}

#[async_trait::async_trait]
impl ClientAssertion for Reader {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        let failed = |cause| azure_core::Error::with_message(ErrorKind::Credential, cause);
        self.read().await.map_err(|error| failed(root_cause(&*error)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(variables: &[(&str, &str)]) -> Result<Method> {
        choose(&|name| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned()))
    }

    #[test]
    fn a_managed_identity_is_used_only_on_request() {
        assert_eq!(chosen(&[("AZURE_CLIENT_ID", "c")]).unwrap(), Method::Cli { tenant: None });
        assert_eq!(chosen(&[("ARM_USE_MSI", "false")]).unwrap(), Method::Cli { tenant: None });
        assert_eq!(chosen(&[("ARM_USE_MSI", "true")]).unwrap(), Method::ManagedIdentity { client: None });
    }

    #[test]
    fn ids_come_from_the_family_that_gave_the_secret() {
        let variables = [
            ("AZURE_CLIENT_ID", "other"),
            ("ARM_CLIENT_ID", "mine"),
            ("AZURE_TENANT_ID", "t"),
            ("ARM_CLIENT_SECRET", "hunter2"),
        ];
        let method = chosen(&variables).unwrap();
        assert!(
            matches!(&method, Method::Application { client, tenant, .. } if client == "mine" && tenant == "t")
        );
        assert!(!format!("{method:?}").contains("hunter2"));
    }

    #[test]
    fn half_a_credential_is_an_error_rather_than_somebody_elses_login() {
        let error = chosen(&[("ARM_CLIENT_SECRET", "s"), ("ARM_CLIENT_ID", "c")]).unwrap_err();
        assert_eq!(error.to_string(), "ARM_CLIENT_SECRET is set, so ARM_TENANT_ID must be too");
        assert!(chosen(&[("ARM_CLIENT_CERTIFICATE_PATH", "c.pfx")]).is_err());
    }
}
