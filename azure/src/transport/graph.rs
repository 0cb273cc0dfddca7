//! Resource Graph queries.

use std::collections::HashSet;
use std::time::Duration;

use azure_core::http::Method;
use azure_core::http::headers::{HeaderName, Headers};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::client::{bad_reply, parse};
use super::{Client, api};
use crate::Result;

/// The most rows in a page, and the most subscriptions in a query, that Resource Graph allows.
const BATCH: usize = 1000;

#[derive(Deserialize)]
struct Page<Row> {
    data: Vec<Row>,
    #[serde(rename = "$skipToken")]
    skip_token: Option<String>,
    #[serde(rename = "resultTruncated", default)]
    truncated: Json,
}

impl Client {
    /// Gives `each` every row of a query, a page at a time. The query must project `id` and order by it.
    pub async fn graph<Row: DeserializeOwned>(
        &self,
        subscriptions: &[String],
        query: &str,
        mut each: impl FnMut(Row),
    ) -> Result<()> {
        let url = self.url("/providers/Microsoft.ResourceGraph/resources", api::GRAPH, None);
        let mut rows = BATCH;
        for subscriptions in subscriptions.chunks(BATCH) {
            let options = json!({ "resultFormat": "objectArray" });
            let mut body = json!({ "query": query, "subscriptions": subscriptions, "options": options });
            let mut seen = HashSet::new();
            loop {
                body["options"]["$top"] = rows.into();
                let response = match self.send(Method::Post, &url, Some(&body)).await {
                    // A page may hold only 16 MB, which a thousand reports of a baseline are well past.
                    Err(error) if error.code() == Some("ResponsePayloadTooLarge") && rows > 1 => {
                        rows /= 2;
                        continue;
                    }
                    other => other?,
                };
                let page: Page<Row> = parse(Method::Post, &url, &response)?;
                page.data.into_iter().for_each(&mut each);
                let Some(token) = page.skip_token.filter(|token| !token.is_empty()) else {
                    // A partial inventory would look like machines that have gone.
                    if page.truncated == "true" || page.truncated == true {
                        return Err(bad_reply(Method::Post, &url, "was cut short"));
                    }
                    break;
                };
                if !seen.insert(token.clone()) {
                    return Err(bad_reply(Method::Post, &url, "repeats a page"));
                }
                body["options"]["$skipToken"] = token.into();
                if let Some(pause) = quota_pause(response.headers()) {
                    tokio::time::sleep(pause).await;
                }
            }
        }
        Ok(())
    }
}

/// How long until the quota refills, when it is spent.
fn quota_pause(headers: &Headers) -> Option<Duration> {
    let header = |name| headers.get_optional_str(&HeaderName::from_static(name));
    if header("x-ms-user-quota-remaining")? != "0" {
        return None;
    }
    let mut parts = header("x-ms-user-quota-resets-after")?.splitn(3, ':');
    let seconds = parts.try_fold(0, |total, part| Some(total * 60 + u64::from(part.parse::<u8>().ok()?)))?;
    Some(Duration::from_secs(seconds.min(60)))
}
