//! The lines that the generated classes and the engine exchange. Tabs separate their fields.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use dscc_model::{Properties, Resource};
use dscc_runtime::{ASKS_FOR_RESTART, PowerShell};
use serde::{Deserialize, Serialize};

use crate::watch::Loss;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Test,
    Set,
    Get,
}

/// The verb and the instance's key. Then `PROPERTY=BASE64` for each parameter, and any [`Loss`].
pub struct Request<'a> {
    pub verb: Verb,
    pub key: &'a str,
    pub values: BTreeMap<String, String>,
    pub losses: Vec<Loss>,
}

impl<'a> Request<'a> {
    pub fn parse(line: &'a str) -> Result<Self, String> {
        Self::read(line).ok_or_else(|| "the engine got a request that it cannot read".to_owned())
    }

    fn read(line: &'a str) -> Option<Self> {
        let mut fields = line.split('\t');
        let verb = match fields.next()? {
            "test" => Verb::Test,
            "set" => Verb::Set,
            "get" => Verb::Get,
            _ => return None,
        };
        let mut request = Self { verb, key: fields.next()?, values: BTreeMap::new(), losses: Vec::new() };
        for field in fields {
            if let Some(loss) = Loss::parse(field) {
                request.losses.push(loss);
            } else {
                let (property, value) = field.split_once('=')?;
                request
                    .values
                    .insert(property.into(), String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?);
            }
        }
        Some(request)
    }
}

/// One reason in the agent's report.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub code: String,
    pub phrase: String,
}

impl Line {
    pub fn new(code: impl Into<String>, phrase: &str) -> Self {
        Self { code: code.into(), phrase: dscc_model::text::on_one_line(phrase).into_owned() }
    }
}

/// `true` or `false`, then a code and a phrase for each line. To a Set, `false` makes the class throw the phrases.
pub struct Reply {
    pub passes: bool,
    pub lines: Vec<Line>,
}

impl Reply {
    pub fn unknown(cause: &str) -> Self {
        let phrase = format!("The state is unknown: {}", dscc_model::text::shorten(cause, 300));
        Self { passes: false, lines: vec![Line::new("Engine:Engine:unknown", &phrase)] }
    }

    pub fn line(&self) -> String {
        let mut text = self.passes.to_string();
        self.lines.iter().for_each(|line| text.extend(["\t", &line.code, "\t", &line.phrase]));
        text
    }
}

/// Hands a resource back to the class that is waiting for a reply: `run`, and a request for `Runner.ps1`.
#[derive(Default)]
pub struct CallingClass {
    /// The ids of the resources whose Set asked for a restart.
    pub restarts: RefCell<BTreeSet<String>>,
}

impl PowerShell for CallingClass {
    fn call(&self, verb: &str, resource: &Resource, properties: &Properties) -> Result<String, String> {
        let request =
            dscc_package::powershell::request(resource, properties).map_err(|cause| cause.to_string())?;
        let reply = write_line(&["run", verb, &request].join("\t")).and_then(|()| read_line());
        let reply = reply.ok().flatten().ok_or("PowerShell ended without an answer")?;
        if reply == ASKS_FOR_RESTART {
            self.restarts.borrow_mut().insert(resource.id.clone());
        }
        Ok(reply)
    }
}

/// `None` once the input has closed.
pub fn read_line() -> io::Result<Option<String>> {
    io::stdin().lines().next().transpose()
}

pub fn write_line(line: &str) -> io::Result<()> {
    let mut output = io::stdout().lock();
    writeln!(output, "{line}").and_then(|()| output.flush())
}
