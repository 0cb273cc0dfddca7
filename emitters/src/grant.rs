//! Role assignments.

use dscc_model::azure::{Scope, digest};
use serde_json::{Value as Json, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    pub name: &'static str,
    pub guid: &'static str,
}

impl Role {
    pub const GUEST_CONFIGURATION_CONTRIBUTOR: Self = Self {
        name: "Guest Configuration Resource Contributor",
        guid: "088ab73d-1256-47ae-bea9-9de8e7131f31",
    };
    pub const CONTRIBUTOR: Self = Self { name: "Contributor", guid: "b24988ac-6180-42a0-ab88-20f7382dd24c" };
    pub const BLOB_READER: Self =
        Self { name: "Storage Blob Data Reader", guid: "2a2b9908-6ea1-4ae2-8e65-a410df84e7d1" };

    pub fn id(self) -> String {
        format!("/providers/Microsoft.Authorization/roleDefinitions/{}", self.guid)
    }
}

/// A role at a scope, for a principal that is known only once it exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grant {
    pub scope: Scope,
    pub role: Role,
}

impl Grant {
    /// Azure refuses to give an existing role assignment another principal, so the principal is part of the name.
    pub fn id(&self, principal_id: &str) -> String {
        let hex = digest(&[self.scope.folded(), self.role.guid, &principal_id.to_lowercase()]);
        let guid =
            format!("{}-{}-8{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..32]);
        crate::authorization_id(&self.scope, "roleAssignments", &guid)
    }

    /// A role assignment has no metadata, so its description is its mark. `purpose` is the id of what has the
    /// principal: a policy assignment, a machine or an identity.
    pub fn body(&self, principal_id: &str, project: &str, project_scope: &Scope, purpose: &str) -> Json {
        json!({ "properties": {
            "roleDefinitionId": self.role.id(),
            "principalId": principal_id,
            // Without it, Azure refuses a principal that has not yet replicated.
            "principalType": "ServicePrincipal",
            "description": format!("{}{purpose}", mark(project, project_scope)),
        }})
    }

    /// The purpose of a role assignment as Azure returns it, if this project made it.
    pub fn purpose<'a>(live: &'a Json, project: &str, project_scope: &Scope) -> Option<&'a str> {
        live["properties"]["description"].as_str()?.strip_prefix(&mark(project, project_scope))
    }
}

fn mark(project: &str, scope: &Scope) -> String {
    format!("dscc/1 project {project} at {} for ", scope.folded())
}
