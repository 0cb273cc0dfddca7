//! Which credential the environment asks for. Half of one is an error: falling back would act as somebody else.

use azure_core::http::Url;

use super::managed::{ARC_ENDPOINT, Host, Identity, VM_ENDPOINT};
use super::proof::{Proof, Source};
use crate::transport::https_url;
use crate::{Error, Result};

#[derive(Debug, PartialEq)]
pub enum Method {
    /// `variable` holds, or leads to, the application's proof.
    Application {
        tenant: String,
        client: String,
        variable: &'static str,
        proof: Proof,
        source: Source,
    },
    Managed(Identity),
    Cli {
        tenant: Option<String>,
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

/// Terraform's two names, and the one that the Azure tasks of Azure Pipelines set.
const SERVICE_CONNECTIONS: [&str; 3] = [
    "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
    "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
    "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
];

pub struct Environment<'a> {
    pub get: &'a dyn Fn(&str) -> Option<String>,
    pub has_arc_agent: bool,
}

fn fault(variable: &str, problem: impl Into<String>) -> Error {
    Error::Environment { variable: variable.to_owned(), problem: problem.into() }
}

/// The prefixes of the ids that go with `variable`. Its own comes first, so that two set-ups do not mix.
fn families(variable: &str) -> &'static [&'static str] {
    if variable.starts_with("ARM_") { &["ARM", "AZURE"] } else { &["AZURE", "ARM"] }
}

impl Environment<'_> {
    pub fn choose(&self) -> Result<Method> {
        for switch in ["AZURE_USE_MSI", "ARM_USE_MSI"] {
            if self.switch(switch)? == Some(true) {
                return self.managed_identity(switch).map(Method::Managed);
            }
        }
        for (variable, proof) in PROOFS {
            if let Some(value) = (self.get)(variable) {
                let source =
                    if variable.contains("FILE") { Source::File(value) } else { Source::Value(value.into()) };
                return self.application(variable, proof, source);
            }
        }
        if self.switch("ARM_USE_OIDC")? == Some(true) {
            return self.application("ARM_USE_OIDC", Proof::FederatedToken, self.token_service()?);
        }
        if self.switch("ARM_USE_AKS_WORKLOAD_IDENTITY")? == Some(true) {
            return Err(fault(
                "ARM_USE_AKS_WORKLOAD_IDENTITY",
                "is set, so AZURE_FEDERATED_TOKEN_FILE must be too",
            ));
        }
        if let Some((name, _)) = self.first(&CERTIFICATES) {
            let problem = "is set, but dscc does not read certificates: unset it, and sign in with \
                           `az login --service-principal --certificate`";
            return Err(fault(name, problem));
        }
        if self.switch("ARM_USE_CLI")? == Some(false) {
            return Err(fault("ARM_USE_CLI", "forbids the Azure CLI, and no other credential is set"));
        }
        Ok(Method::Cli { tenant: self.id(families("AZURE_"), "TENANT_ID") })
    }

    /// The first of these variables that is set, with its value.
    fn first(&self, names: &[&'static str]) -> Option<(&'static str, String)> {
        names.iter().find_map(|name| Some((*name, (self.get)(name)?)))
    }

    fn id(&self, families: &[&str], name: &str) -> Option<String> {
        families.iter().find_map(|family| (self.get)(&format!("{family}_{name}")))
    }

    fn switch(&self, name: &str) -> Result<Option<bool>> {
        match (self.get)(name).map(|value| value.to_ascii_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "1") => Ok(Some(true)),
            Some("false" | "0") => Ok(Some(false)),
            Some(_) => Err(fault(name, "must be true or false")),
        }
    }

    fn application(&self, variable: &'static str, proof: Proof, source: Source) -> Result<Method> {
        let families = match source {
            Source::AzurePipelines { .. } => &["ARM", "AZURESUBSCRIPTION", "AZURE"],
            _ => families(variable),
        };
        let need = |name| {
            let missing = || fault(variable, format!("is set, so {}_{name} must be too", families[0]));
            self.id(families, name).ok_or_else(missing)
        };
        Ok(Method::Application {
            tenant: need("TENANT_ID")?,
            client: need("CLIENT_ID")?,
            variable,
            proof,
            source,
        })
    }

    fn token_service(&self) -> Result<Source> {
        let lacks = |what: &str| fault("ARM_USE_OIDC", format!("is set, but {what}"));
        let addresses = ["ARM_OIDC_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_URL", "SYSTEM_OIDCREQUESTURI"];
        let (name, address) = self.first(&addresses).ok_or_else(|| {
            lacks(
                "there is no token service. In GitHub Actions, give the job the permission `id-token: write`. In \
                 Azure Pipelines, set `SYSTEM_OIDCREQUESTURI: $(System.OidcRequestUri)`. Elsewhere, set \
                 ARM_OIDC_TOKEN, or unset ARM_USE_OIDC to use the Azure CLI.",
            )
        })?;
        let url = https_url(name, &address)?;
        let token = |own, advice| match self.first(&["ARM_OIDC_REQUEST_TOKEN", own]) {
            Some((_, token)) => Ok(token.into()),
            None => Err(lacks(&format!("the job's token is not: {advice}"))),
        };
        // Terraform's name for the address serves both services. Only Azure Pipelines has service connections.
        match (name, self.first(&SERVICE_CONNECTIONS)) {
            ("ACTIONS_ID_TOKEN_REQUEST_URL", _) | ("ARM_OIDC_REQUEST_URL", None) => {
                let token = token("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "set ARM_OIDC_REQUEST_TOKEN")?;
                Ok(Source::GitHubActions { url, token })
            }
            (_, Some((_, connection))) => {
                let advice = "add `SYSTEM_ACCESSTOKEN: $(System.AccessToken)` to the step's `env`";
                Ok(Source::AzurePipelines { url, token: token("SYSTEM_ACCESSTOKEN", advice)?, connection })
            }
            (_, None) => Err(lacks(&format!(
                "no service connection is named: run dscc in an AzureCLI@2 task, or set {}",
                SERVICE_CONNECTIONS[0]
            ))),
        }
    }

    /// Each kind of host announces itself with variables of its own.
    fn managed_identity(&self, switch: &str) -> Result<Identity> {
        let has = |name| (self.get)(name).is_some();
        let unsupported =
            |host| fault(switch, format!("is set, but dscc cannot use the managed identity of {host}"));
        let (host, announced) = match ((self.get)("IDENTITY_HEADER"), has("IDENTITY_ENDPOINT")) {
            (Some(_), true) if has("IDENTITY_SERVER_THUMBPRINT") => {
                return Err(unsupported("Service Fabric"));
            }
            (Some(header), true) => (Host::AppService { header: header.into() }, Some("IDENTITY_ENDPOINT")),
            (None, true) if has("IMDS_ENDPOINT") => (Host::Arc, Some("IDENTITY_ENDPOINT")),
            _ if has("MSI_ENDPOINT") && has("MSI_SECRET") => {
                return Err(unsupported("Azure Machine Learning"));
            }
            _ if has("MSI_ENDPOINT") => (Host::CloudShell, Some("MSI_ENDPOINT")),
            _ if self.has_arc_agent => (Host::Arc, None),
            _ => (Host::VirtualMachine, None),
        };
        let names: Vec<_> =
            ["DSCC_IDENTITY_ENDPOINT", "ARM_MSI_ENDPOINT"].into_iter().chain(announced).collect();
        let usual = if host == Host::Arc { ARC_ENDPOINT } else { VM_ENDPOINT };
        let (name, address) = self.first(&names).unwrap_or((names[0], usual.to_owned()));
        let endpoint = match Url::parse(&address) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            _ => return Err(fault(name, "must be an address that starts with http:// or https://")),
        };
        let client = self.id(families(switch), "CLIENT_ID");
        if client.is_some() && matches!(host, Host::Arc | Host::CloudShell) {
            let problem = "is set with a client id, but Arc and Cloud Shell have only their system-assigned \
                           identity: unset AZURE_CLIENT_ID and ARM_CLIENT_ID";
            return Err(fault(switch, problem));
        }
        Ok(Identity { host, endpoint, client })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen_on(has_arc_agent: bool, variables: &[(&str, &str)]) -> Result<Method> {
        let get = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, it)| (*it).to_owned());
        Environment { get: &get, has_arc_agent }.choose()
    }

    fn chosen(variables: &[(&str, &str)]) -> Result<Method> {
        chosen_on(false, variables)
    }

    #[test]
    fn a_managed_identity_is_used_only_on_request() {
        assert_eq!(chosen_on(true, &[("AZURE_CLIENT_ID", "c")]).unwrap(), Method::Cli { tenant: None });
        assert_eq!(chosen(&[("ARM_USE_MSI", "false")]).unwrap(), Method::Cli { tenant: None });
        for (has_arc_agent, host, endpoint) in
            [(false, Host::VirtualMachine, VM_ENDPOINT), (true, Host::Arc, ARC_ENDPOINT)]
        {
            let identity = Identity { host, endpoint: endpoint.parse().unwrap(), client: None };
            assert_eq!(
                chosen_on(has_arc_agent, &[("ARM_USE_MSI", "True")]).unwrap(),
                Method::Managed(identity)
            );
        }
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
