//! A machine, as a policy rule sees it.

use std::collections::BTreeMap;

use dscc_model::azure::{Scope, ScopeKind, region};
use serde_json::Value as Json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MachineKind {
    VirtualMachine,
    ScaleSet,
    Arc,
}

impl MachineKind {
    pub const ALL: [Self; 3] = [Self::VirtualMachine, Self::ScaleSet, Self::Arc];

    pub fn resource_type(self) -> &'static str {
        match self {
            Self::VirtualMachine => "Microsoft.Compute/virtualMachines",
            Self::ScaleSet => "Microsoft.Compute/virtualMachineScaleSets",
            Self::Arc => "Microsoft.HybridCompute/machines",
        }
    }
}

/// `None` is what Azure did not report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Machine {
    pub id: Scope,
    pub name: String,
    pub kind: MachineKind,
    pub location: Option<String>,
    pub tags: BTreeMap<String, String>,
    /// The names of the management groups above it.
    pub management_groups: Option<Vec<String>>,
    pub publisher: Option<String>,
    pub offer: Option<String>,
    pub sku: Option<String>,
    /// The system disk's `osType`; for an Arc machine, its `osName`.
    pub os_type: Option<String>,
    pub has_linux_profile: bool,
    pub has_windows_profile: bool,
}

impl Machine {
    /// Reads a resource as Resource Manager or Resource Graph return it, or as `az` prints it, with
    /// `properties` flattened. `None` when its id is not a machine's.
    pub fn from_json(resource: &Json) -> Option<Self> {
        let id = Scope::parse(resource["id"].as_str()?).ok()?;
        let kind = MachineKind::ALL.into_iter().find(|kind| id.is_a(kind.resource_type()))?;
        let properties = resource.get("properties").filter(|json| json.is_object()).unwrap_or(resource);
        let profile =
            if kind == MachineKind::ScaleSet { &properties["virtualMachineProfile"] } else { properties };
        let storage = &profile["storageProfile"];
        let text = |json: &Json| json.as_str().map(str::to_owned);
        let tags = resource["tags"].as_object().into_iter().flatten();
        Some(Self {
            name: text(&resource["name"]).unwrap_or_else(|| id.name().to_owned()),
            id,
            kind,
            location: resource["location"].as_str().map(region),
            tags: tags.filter_map(|(name, value)| Some((name.clone(), text(value)?))).collect(),
            management_groups: None,
            publisher: text(&storage["imageReference"]["publisher"]),
            offer: text(&storage["imageReference"]["offer"]),
            sku: text(&storage["imageReference"]["sku"]),
            os_type: text(if kind == MachineKind::Arc {
                &properties["osName"]
            } else {
                &storage["osDisk"]["osType"]
            }),
            has_linux_profile: !profile["osProfile"]["linuxConfiguration"].is_null(),
            has_windows_profile: !profile["osProfile"]["windowsConfiguration"].is_null(),
        })
    }

    /// `None` when that depends on management groups which are not known.
    pub fn is_in(&self, scope: &Scope) -> Option<bool> {
        if scope.kind() != ScopeKind::ManagementGroup {
            return scope.contains(&self.id);
        }
        Some(self.management_groups.as_ref()?.iter().any(|group| group.eq_ignore_ascii_case(scope.name())))
    }
}
