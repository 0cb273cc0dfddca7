//! Why a conversation with Azure failed, and what to do about it.

/// The result of talking to Azure.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure to reach, read or change Azure. No variant holds a token or a secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{variable} {problem}")]
    Environment { variable: String, problem: String },

    #[error(
        "no Azure credentials: none is set in the environment, and the Azure CLI gave none ({cause})\n\
         Run `az login`, or set AZURE_TENANT_ID and AZURE_CLIENT_ID with AZURE_CLIENT_SECRET or \
         AZURE_FEDERATED_TOKEN_FILE. To use this machine's managed identity, set AZURE_USE_MSI=true."
    )]
    NoCredentials { cause: String },

    #[error(
        "could not sign in with {method}: {cause}\nCheck that credential, and its tenant and client ids."
    )]
    SignIn { method: String, cause: String },

    #[error(
        "cannot reach {host}: {cause}\n\
         Check the network, DNS and HTTPS_PROXY. If a proxy signs certificates, name its CA in SSL_CERT_FILE."
    )]
    Unreachable { host: String, cause: String },

    #[error(
        "not allowed to {request}\nGive the signed-in identity {role} on {scope}.\nAzure said: {message}"
    )]
    Forbidden { request: String, role: &'static str, scope: String, message: String },

    #[error(
        "the storage account's firewall refused to {request}\n\
         Run dscc from a network that reaches a private endpoint of {account}, or that its rules allow."
    )]
    Firewall { request: String, account: String },

    #[error("Azure refused to {request}: {status} {code}: {message}")]
    Refused { request: String, status: u16, code: String, message: String },

    #[error("Azure's reply pointed to {origin}, which is not Resource Manager; no token was sent there")]
    ForeignLink { origin: String },

    #[error("could not {request}: Azure's reply {problem}")]
    BadReply { request: String, problem: String },

    #[error("gave up after {seconds} s of waiting to {request}; run the command again to go on")]
    TimedOut { request: String, seconds: u64 },

    #[error(
        "another run is changing the project: {holder}\n\
         Wait for it, or allow longer with --lock-timeout. If it has died, its lease ends within a minute."
    )]
    Leased { holder: String },

    #[error("the lease on the project could not be kept, so another run may be changing it: {cause}")]
    LeaseLost { cause: String },

    #[error("interrupted")]
    Interrupted,

    #[error("the task {task} is already remediating that assignment; try again when it has ended")]
    TaskRunning { task: String },

    #[error("could not start the network client: {cause}")]
    Setup { cause: String },
}

impl Error {
    /// The error code, when Azure refused the request.
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Refused { code, .. } => Some(code),
            _ => None,
        }
    }

    /// Whether every other request would fail in the same way.
    pub(crate) fn is_fatal(&self) -> bool {
        matches!(self, Self::SignIn { .. } | Self::Unreachable { .. } | Self::ForeignLink { .. })
    }

    /// Whether Azure turned down this request in particular, so that others are still worth making.
    pub(crate) fn is_refusal(&self) -> bool {
        matches!(self, Self::Forbidden { .. } | Self::Refused { status: 400..500, .. })
    }

    /// Whether the subscription's offer does not allow the provider.
    pub(crate) fn is_restricted(&self) -> bool {
        self.code() == Some("DisallowedProvider")
    }

    /// Whether the subscription does not allow the provider, or has not registered it.
    pub(crate) fn lacks_provider(&self) -> bool {
        self.is_restricted()
            || matches!(self.code(), Some("MissingSubscriptionRegistration" | "SubscriptionNotRegistered"))
    }

    /// Whether Azure said that the object, or something above it, does not exist.
    pub fn is_not_found(&self) -> bool {
        let Self::Refused { status: 404, code, .. } = self else { return false };
        // An API version or a type that this cloud lacks is a 404 too, and says nothing about the object.
        !["Invalid", "NoRegistered", "Unsupported", "NotSupported"].iter().any(|word| code.contains(word))
    }
}

/// Turns "not found" into `None`.
pub(crate) fn found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}
