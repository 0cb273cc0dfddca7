//! The `trust` property: the machines that a project admits.

use super::fields::{field, texts};
use crate::{Type, Value};

/// The machines that may be given access to packages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    Names(Vec<String>),
    ServiceNow(ServiceNow),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceNow {
    /// The instance's origin, with no trailing slash.
    pub url: String,
    pub table: String,
    /// The column that holds a machine's name.
    pub field: String,
    /// An encoded query that narrows the table.
    pub query: Option<String>,
}

impl Trust {
    pub(super) fn ty() -> Type {
        let optional = || Type::optional(Type::String);
        let servicenow = Type::record([
            ("url", Type::String),
            ("table", optional()),
            ("field", optional()),
            ("query", optional()),
        ]);
        Type::record([
            ("names", Type::optional(Type::list(Type::String))),
            ("servicenow", Type::optional(servicenow)),
        ])
    }

    pub(super) fn check(value: &Value) -> Result<Self, String> {
        match (field(value, "names"), field(value, "servicenow")) {
            (Some(list), None) => names(list).map(Self::Names),
            (None, Some(table)) => ServiceNow::check(table).map(Self::ServiceNow),
            _ => Err("`trust` needs either `names` or `servicenow`".into()),
        }
    }
}

fn names(list: &Value) -> Result<Vec<String>, String> {
    // A list split from a file has blank lines, and the line ends of whoever saved it.
    let names = texts(list).map(|name| name.trim_start_matches('\u{feff}').trim());
    let names: Vec<String> = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
    let is_foreign = |c: char| c.is_whitespace() || c.is_control() || "*,".contains(c);
    match names.iter().find(|name| name.contains(is_foreign)) {
        Some(name) => Err(format!("{name:?} is not one machine's whole name")),
        None if names.is_empty() => Err("`names` is empty, so no machine could ever be admitted".into()),
        None => Ok(names),
    }
}

impl ServiceNow {
    fn check(value: &Value) -> Result<Self, String> {
        let text = |name| field(value, name).and_then(Value::as_str);
        let url = text("url").unwrap_or_default().trim_end_matches('/');
        let is_host = |host: &str| {
            !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-:".contains(c))
        };
        if !url.strip_prefix("https://").is_some_and(is_host) {
            return Err(
                "`url` must be the instance's address alone, such as \"https://example.service-now.com\""
                    .into(),
            );
        }
        let identifier = |name, default| match text(name).unwrap_or(default) {
            found if !found.is_empty() && found.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                Ok(found.to_owned())
            }
            found => Err(format!("{found:?} is not a valid name for a {name}: use letters, digits and `_`")),
        };
        let query = text("query").filter(|query| !query.is_empty());
        if query.is_some_and(|query| query.to_ascii_lowercase().contains("javascript:")) {
            return Err("`query` cannot hold `javascript:`, which ServiceNow would run".into());
        }
        Ok(Self {
            url: url.to_owned(),
            table: identifier("table", "cmdb_ci_server")?,
            field: identifier("field", "name")?,
            query: query.map(str::to_owned),
        })
    }
}
