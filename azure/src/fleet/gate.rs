//! Which machines a project trusts with its packages.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;

use dscc_model::azure::{Scope, Trust};

use super::servicenow;

/// Why the trusted names are not known in full. Nothing may be granted or revoked on such a look-up.
#[derive(Debug, thiserror::Error)]
pub enum LookupError {
    #[error(
        "no ServiceNow credentials: set SERVICENOW_USERNAME and SERVICENOW_PASSWORD, or SERVICENOW_TOKEN"
    )]
    NoCredentials,

    #[error("SERVICENOW_TIMEOUT must be a whole number of seconds, not {found:?}")]
    BadTimeout { found: String },

    #[error(
        "the term {term:?} of the ServiceNow query cannot be checked against the rows that come back; write \
         a column's name, then =, !=, IN, NOT IN, STARTSWITH, ENDSWITH, LIKE, NOT LIKE, ISEMPTY or ISNOTEMPTY"
    )]
    UncheckableTerm { term: String },

    #[error("cannot reach {instance}: {cause}")]
    Unreachable { instance: String, cause: String },

    #[error("{instance} did not answer within {seconds} s; set SERVICENOW_TIMEOUT to wait longer")]
    TimedOut { instance: String, seconds: u64 },

    #[error("ServiceNow answered {status} when asked for {table}; {advice}")]
    Refused { table: String, status: u16, advice: &'static str },

    #[error("ServiceNow's list of {table} is not complete: {problem}")]
    Partial { table: String, problem: String },

    #[error(
        "the rows of {table} have no column `{column}`; check its spelling, and that this user may read it"
    )]
    MissingColumn { table: String, column: String },

    #[error("ServiceNow lists no machine in {table}; check the query, and that this user may read the rows")]
    Empty { table: String },
}

/// The machines that `trust` refuses, with the reason for each. Give it every machine that is known, selected
/// or not, so that it sees when two share a name.
pub async fn admit<'a>(
    trust: &Trust,
    machines: impl IntoIterator<Item = &'a Scope>,
) -> Result<BTreeMap<Scope, String>, LookupError> {
    Ok(match trust {
        Trust::Names(names) => refusals(names, "the list of trusted names", machines),
        Trust::ServiceNow(source) => {
            let names = servicenow::names(source).await?;
            refusals(&names, &format!("the trusted rows of {}", source.table), machines)
        }
    })
}

/// A name's host and domain. Only ASCII is folded: other letters have lower cases that look like ASCII's.
fn split(name: &str) -> (String, String) {
    let name = name.trim().trim_end_matches('.').to_ascii_lowercase();
    match name.split_once('.') {
        Some((host, domain)) if name.parse::<IpAddr>().is_err() => (host.to_owned(), domain.to_owned()),
        _ => (name, String::new()),
    }
}

fn refusals<'a>(
    trusted: &[String],
    source: &str,
    machines: impl IntoIterator<Item = &'a Scope>,
) -> BTreeMap<Scope, String> {
    let mut domains = HashMap::<String, BTreeSet<String>>::new();
    for (host, domain) in trusted.iter().map(|name| split(name)) {
        domains.entry(host).or_default().extend(Some(domain).filter(|domain| !domain.is_empty()));
    }
    let mut namesakes = HashMap::<String, Vec<&Scope>>::new();
    for machine in machines {
        namesakes.entry(split(machine.name()).0).or_default().push(machine);
    }
    let mut refused = BTreeMap::new();
    for (host, machines) in &namesakes {
        for machine in machines {
            let reason = match (domains.get(host), machines.iter().find(|other| *other != machine)) {
                (None, _) => format!("its name is not in {source}"),
                (Some(_), Some(other)) => format!("its name is ambiguous: {other} has it too"),
                (Some(domains), None) if domains.len() > 1 => {
                    let names: Vec<_> =
                        domains.iter().take(2).map(|domain| format!("{host}.{domain}")).collect();
                    format!("its name is ambiguous: both {} are in {source}", names.join(" and "))
                }
                (Some(_), None) => continue,
            };
            refused.insert((*machine).clone(), reason);
        }
    }
    refused
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Those of `machines`, each `group/name`, that are admitted.
    fn admitted<'a>(trusted: &[&str], machines: &[&'a str]) -> Vec<&'a str> {
        let id = |machine: &str| {
            let (group, name) = machine.split_once('/').unwrap_or(("g", machine));
            let subscription = "/subscriptions/00000000-0000-0000-0000-000000000000";
            let kind = "providers/Microsoft.Compute/virtualMachines";
            Scope::parse(&format!("{subscription}/resourceGroups/{group}/{kind}/{name}")).unwrap()
        };
        let trusted: Vec<_> = trusted.iter().map(|name| (*name).to_owned()).collect();
        let refused = refusals(&trusted, "the list", &machines.iter().map(|it| id(it)).collect::<Vec<_>>());
        machines.iter().copied().filter(|machine| !refused.contains_key(&id(machine))).collect()
    }

    #[test]
    fn only_a_whole_name_admits() {
        assert_eq!(admitted(&["web1"], &["web1", "web10", "web", "aweb1", "web1-old"]), ["web1"]);
        assert!(admitted(&["web10", "10.0.0.4", "\u{212a}iosk"], &["web1", "10", "kiosk"]).is_empty());
    }

    #[test]
    fn case_and_domain_are_ignored() {
        assert_eq!(
            admitted(&["WEB1.corp.example.", "db1"], &["Web1", "db1.example"]),
            ["Web1", "db1.example"]
        );
        assert_eq!(admitted(&["web1", "web1.corp", "WEB1.CORP"], &["web1"]), ["web1"]);
    }

    #[test]
    fn an_ambiguous_name_admits_nobody() {
        assert_eq!(admitted(&["web1", "db1"], &["a/web1", "b/WEB1", "db1"]), ["db1"]);
        assert!(admitted(&["web1"], &["web1", "web1.elsewhere"]).is_empty());
        assert!(admitted(&["web1.prod.example", "web1.test.example"], &["web1"]).is_empty());
    }
}
