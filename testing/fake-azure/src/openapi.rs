//! Checking recorded traffic against Microsoft's REST specifications, with Microsoft's `oav`.

use std::collections::HashSet;
use std::process::Command;

use dscc_testkit::{reference, tool, tools_dir};
use serde_json::{Value, json};

use crate::http::Headers;
use crate::{Exchange, FakeAzure, Service, arm};

impl FakeAzure {
    /// Fails unless every request so far, and every reply, is as the specifications describe. It starts Node,
    /// so call it once, at the end of a test that covers much.
    pub fn assert_matches_openapi(&self) {
        if let Some(problems) = self.openapi_problems() {
            assert!(problems.is_empty(), "traffic departs from the specifications:\n{}", problems.join("\n"));
        }
    }

    /// `None` if the validator or the specifications are missing, which has already been reported.
    pub fn openapi_problems(&self) -> Option<Vec<String>> {
        let (specifications, node) = (reference("openapi/specification")?, tool("node")?);
        tool("oav")?;
        let mut seen = HashSet::new();
        let traffic: Vec<_> = self
            .exchanges()
            .iter()
            .filter(|one| one.service == Service::Arm && !one.injected && arm::is_specified(&one.path))
            .filter_map(pair)
            .filter(|pair| seen.insert(pair.to_string()))
            .collect();
        assert!(!traffic.is_empty(), "there is no traffic to validate");
        let file = tempfile::NamedTempFile::new().expect("a temporary file can be made");
        serde_json::to_writer(std::io::BufWriter::new(&file), &traffic).expect("the traffic can be written");
        let output = Command::new(node)
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/validate.cjs"))
            .args([&specifications, file.path()])
            .env("NODE_PATH", tools_dir().join("azurite/node_modules"))
            .output()
            .expect("node starts");
        let stdout = String::from_utf8_lossy(&output.stdout);
        let problems = stdout.lines().last().and_then(|line| serde_json::from_str(line).ok());
        Some(
            problems
                .unwrap_or_else(|| panic!("oav failed: {stdout}{}", String::from_utf8_lossy(&output.stderr))),
        )
    }
}

fn pair(exchange: &Exchange) -> Option<Value> {
    let (request, response) = (&exchange.request, exchange.response.as_ref()?);
    let headers = |headers: &Headers| -> Value {
        let wanted = ["content-type", "location", "retry-after"];
        headers.iter().filter(|(name, _)| wanted.contains(&name.as_str())).cloned().collect()
    };
    let mut pair = json!({
        "liveRequest": {
            "method": request.method, "url": format!("https://management.azure.com{}", request.target),
            "headers": headers(&request.headers),
        },
        "liveResponse": { "statusCode": response.status.to_string(), "headers": headers(&response.headers) },
    });
    for (side, body) in [("liveRequest", request.json()), ("liveResponse", response.json())] {
        if !body.is_null() {
            pair[side]["body"] = body;
        }
    }
    Some(pair)
}
