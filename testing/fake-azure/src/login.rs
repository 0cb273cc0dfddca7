//! The token endpoint. Tokens are unsigned, in the form that Azurite accepts.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use time::OffsetDateTime;

use crate::http::{Request, Response};
use crate::{CLIENT_ID, CLIENT_SECRET, TENANT};

pub const FEDERATED_ASSERTION: &str = "a.made-up.assertion";
pub const STORAGE_AUDIENCE: &str = "https://storage.azure.com";
/// The object id of the deploying principal.
pub const CALLER: &str = "ca11e200-0000-4000-8000-000000000003";
pub const LIFETIME_SECONDS: i64 = 3600;

pub fn token(audience: &str) -> String {
    let now = OffsetDateTime::now_utc().unix_timestamp();
    let claims = json!({
        "aud": audience, "iss": format!("https://sts.windows.net/{TENANT}/"), "oid": CALLER, "tid": TENANT,
        "iat": now - 60, "nbf": now - 60, "exp": now + LIFETIME_SECONDS,
    });
    let encode = |part: Value| URL_SAFE_NO_PAD.encode(part.to_string());
    format!("{}.{}.", encode(json!({ "alg": "none", "typ": "JWT" })), encode(claims))
}

pub fn form_field(request: &Request, name: &str) -> String {
    form_urlencoded::parse(&request.body).find(|(key, _)| key == name).unwrap_or_default().1.into_owned()
}

pub fn answer(request: &Request) -> Response {
    let field = |name| form_field(request, name);
    let refuse = |status, error: &str, description: &str| {
        Response::of(status, &json!({ "error": error, "error_description": description }))
    };
    if request.method != "POST" || request.path() != format!("/{TENANT}/oauth2/v2.0/token") {
        return refuse(400, "invalid_request", "AADSTS90002: Tenant not found.");
    }
    if field("grant_type") != "client_credentials" || field("client_id") != CLIENT_ID {
        return refuse(
            400,
            "unauthorized_client",
            "AADSTS700016: Application was not found in the directory.",
        );
    }
    if field("client_secret") != CLIENT_SECRET && field("client_assertion") != FEDERATED_ASSERTION {
        return refuse(401, "invalid_client", "AADSTS7000215: Invalid client secret provided.");
    }
    let scope = field("scope");
    let Some(audience) = scope.strip_suffix("/.default") else {
        return refuse(400, "invalid_scope", "AADSTS1002012: The scope must end in /.default.");
    };
    let reply = json!({
        "token_type": "Bearer", "expires_in": LIFETIME_SECONDS, "ext_expires_in": LIFETIME_SECONDS,
        "access_token": token(audience.trim_end_matches('/')),
    });
    Response::of(200, &reply)
}

/// Accepts a token for this endpoint, or for the Resource Manager of a cloud that it stands in for.
pub fn authenticate(request: &Request) -> Result<(), Response> {
    let claims = request
        .header("authorization")
        .and_then(|header| URL_SAFE_NO_PAD.decode(header.strip_prefix("Bearer ")?.split('.').nth(1)?).ok())
        .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok())
        .ok_or_else(|| {
            Response::error(401, "AuthenticationFailed", "The 'Authorization' header is missing.")
        })?;
    match claims["aud"].as_str() {
        Some(audience) if audience.starts_with("https://management.") || audience == request.origin() => {
            Ok(())
        }
        _ => Err(Response::error(
            401,
            "InvalidAuthenticationTokenAudience",
            "The token has the wrong audience.",
        )),
    }
}
