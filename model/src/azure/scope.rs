//! Resource Manager scopes and resource ids.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

const MANAGEMENT_GROUPS: &str = "/providers/Microsoft.Management/managementGroups/";

/// The level of the hierarchy that a [`Scope`] names, from the widest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ScopeKind {
    ManagementGroup,
    Subscription,
    ResourceGroup,
    Resource,
}

impl fmt::Display for ScopeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ManagementGroup => "management group",
            Self::Subscription => "subscription",
            Self::ResourceGroup => "resource group",
            Self::Resource => "resource",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScopeError {
    #[error(
        "`{id}` is not an Azure id: one starts with `/subscriptions/` or `{MANAGEMENT_GROUPS}` and goes on in \
         pairs, as in `/subscriptions/ID/resourceGroups/NAME/providers/NAMESPACE/TYPE/NAME`"
    )]
    Shape { id: String },
    #[error("`{id}` has an empty part")]
    EmptyPart { id: String },
    #[error("`{id}` has the part {part:?}, which Azure does not allow in an id")]
    Part { id: String, part: String },
}

/// A management group, subscription, resource group or resource. As in Azure, letter case does not count.
///
/// No part holds a character with a meaning in a URL or a query, so an id is safe as a request's path.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Scope {
    id: String,
    folded: String,
    kind: ScopeKind,
}

impl Scope {
    pub fn parse(text: &str) -> Result<Self, ScopeError> {
        let shape = || ScopeError::Shape { id: text.into() };
        let path = text.strip_prefix('/').ok_or_else(shape)?;
        let parts: Vec<&str> = path.strip_suffix('/').unwrap_or(path).split('/').collect();
        if parts.contains(&"") {
            return Err(ScopeError::EmptyPart { id: text.into() });
        }
        if let Some(part) = parts.iter().find(|part| !is_plain_part(part)) {
            return Err(ScopeError::Part { id: text.into(), part: (*part).into() });
        }
        let is = |index: usize, word: &str| parts[index].eq_ignore_ascii_case(word);
        let (kind, id) = match parts.len() {
            4 if is(0, "providers") && is(1, "Microsoft.Management") && is(2, "managementGroups") => {
                (ScopeKind::ManagementGroup, format!("{MANAGEMENT_GROUPS}{}", parts[3]))
            }
            2 if is(0, "subscriptions") => (ScopeKind::Subscription, format!("/subscriptions/{}", parts[1])),
            length if length % 2 == 0 && is(0, "subscriptions") && is(2, "resourceGroups") => {
                let group = format!("/subscriptions/{}/resourceGroups/{}", parts[1], parts[3]);
                match length {
                    4 => (ScopeKind::ResourceGroup, group),
                    8.. if is(4, "providers") => {
                        (ScopeKind::Resource, format!("{group}/providers/{}", parts[5..].join("/")))
                    }
                    _ => return Err(shape()),
                }
            }
            _ => return Err(shape()),
        };
        Ok(Self::new(id, kind))
    }

    fn new(id: String, kind: ScopeKind) -> Self {
        Self { folded: id.to_lowercase(), id, kind }
    }

    /// A resource inside this one. The caller vouches for `path`.
    pub(super) fn child(&self, path: &str) -> Self {
        Self::new(format!("{}/{path}", self.id), ScopeKind::Resource)
    }

    pub fn as_str(&self) -> &str {
        &self.id
    }

    /// The id in lower case, for hashing into names.
    pub fn folded(&self) -> &str {
        &self.folded
    }

    pub fn kind(&self) -> ScopeKind {
        self.kind
    }

    /// The last part of the id.
    pub fn name(&self) -> &str {
        self.id.rsplit('/').next().unwrap_or_default()
    }

    /// The subscription's id; a management group has none.
    pub fn subscription(&self) -> Option<&str> {
        (self.kind >= ScopeKind::Subscription).then(|| self.id.split('/').nth(2)).flatten()
    }

    pub fn resource_group(&self) -> Option<&str> {
        (self.kind >= ScopeKind::ResourceGroup).then(|| self.id.split('/').nth(4)).flatten()
    }

    /// Whether this is a top-level resource of a type such as `Microsoft.Storage/storageAccounts`.
    pub fn is_a(&self, resource_type: &str) -> bool {
        let rest = self.id.splitn(7, '/').nth(6).and_then(|rest| rest.rsplit_once('/'));
        rest.is_some_and(|(found, _)| found.eq_ignore_ascii_case(resource_type))
    }

    /// Whether `other` is this scope or lies below it. `None` when only the tenant's hierarchy can tell.
    pub fn contains(&self, other: &Scope) -> Option<bool> {
        let below = other
            .folded
            .strip_prefix(&self.folded)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        (below || self.kind != ScopeKind::ManagementGroup).then_some(below)
    }
}

fn is_plain_part(part: &str) -> bool {
    let special = |c: char| c.is_control() || c.is_whitespace() || "<>*%&:\\?#+'\"[]{}|^`".contains(c);
    !part.contains(special) && !part.ends_with('.')
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id)
    }
}

impl TryFrom<String> for Scope {
    type Error = ScopeError;

    fn try_from(text: String) -> Result<Self, ScopeError> {
        Self::parse(&text)
    }
}

impl From<Scope> for String {
    fn from(scope: Scope) -> String {
        scope.id
    }
}

impl PartialEq for Scope {
    fn eq(&self, other: &Self) -> bool {
        self.folded == other.folded
    }
}

impl Eq for Scope {}

impl Ord for Scope {
    fn cmp(&self, other: &Self) -> Ordering {
        self.folded.cmp(&other.folded)
    }
}

impl PartialOrd for Scope {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Scope {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.folded.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VM: &str = "/subscriptions/s/resourceGroups/web/providers/Microsoft.Compute/virtualMachines/a";

    fn scope(text: &str) -> Scope {
        Scope::parse(text).unwrap()
    }

    #[test]
    fn each_level_is_recognised_whatever_its_case() {
        assert_eq!(
            scope("/PROVIDERS/microsoft.management/managementgroups/x").kind(),
            ScopeKind::ManagementGroup
        );
        assert_eq!(scope("/Subscriptions/s/").as_str(), "/subscriptions/s");
        assert_eq!(
            scope("/subscriptions/s/resourcegroups/Web").as_str(),
            "/subscriptions/s/resourceGroups/Web"
        );
        let machine = scope(VM);
        assert_eq!((machine.subscription(), machine.resource_group()), (Some("s"), Some("web")));
        assert!(machine.is_a("microsoft.compute/virtualmachines"));
        assert!(!machine.child("extensions/x").is_a("Microsoft.Compute/virtualMachines"));
        assert_eq!(machine, scope(&VM.to_uppercase()));
    }

    #[test]
    fn what_is_no_id_is_refused() {
        for text in [
            "",
            "/",
            "subscriptions/s",
            "/subscriptions/",
            "/subscriptions//resourceGroups/web",
            "/subscriptions/s/resourceGroups",
            "/subscriptions/s/resourceGroups/..",
            "/subscriptions/s?api-version=1",
            "/subscriptions/s/resourceGroups/web/providers/Microsoft.Compute",
            "/tenants/t",
        ] {
            assert!(Scope::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn containment_goes_by_whole_parts() {
        let group = scope("/providers/Microsoft.Management/managementGroups/x");
        assert_eq!(scope("/subscriptions/S/resourceGroups/WEB").contains(&scope(VM)), Some(true));
        assert_eq!(scope("/subscriptions/s/resourceGroups/we").contains(&scope(VM)), Some(false));
        assert_eq!(scope("/subscriptions/s").contains(&group), Some(false));
        assert_eq!(group.contains(&group), Some(true));
        assert_eq!(group.contains(&scope(VM)), None);
    }
}
