//! Machines to seed a fake with, in the form that Resource Manager returns them.

use serde_json::{Value, json};

use crate::state::{State, text};
use crate::{SUBSCRIPTION, TENANT};

const VM: &str = "Microsoft.Compute/virtualMachines";

/// By default it is running in the group `research` in `uksouth`, with a system identity and the extension.
#[derive(Clone, Debug)]
pub struct Machine {
    name: String,
    kind: &'static str,
    subscription: String,
    group: String,
    system_identity: bool,
    extension: bool,
    body: Value,
}

impl Machine {
    fn new(name: &str, kind: &'static str, properties: Value) -> Self {
        Self {
            name: name.into(),
            kind,
            subscription: SUBSCRIPTION.into(),
            group: "research".into(),
            system_identity: true,
            extension: kind == VM,
            body: json!({ "location": "uksouth", "tags": {}, "properties": properties }),
        }
    }

    fn vm(name: &str, mut properties: Value) -> Self {
        properties["osProfile"]["computerName"] = name.into();
        properties["hardwareProfile"] = json!({ "vmSize": "Standard_D2s_v5" });
        properties["provisioningState"] = "Succeeded".into();
        Self::new(name, VM, properties).power("running")
    }

    pub fn linux(name: &str) -> Self {
        Self::vm(name, profile("Linux", ["Canonical", "ubuntu-24_04-lts", "server"]))
    }

    pub fn windows(name: &str) -> Self {
        Self::vm(name, profile("Windows", ["MicrosoftWindowsServer", "WindowsServer", "2022-datacenter-g2"]))
    }

    /// A connected Linux Arc machine.
    pub fn arc(name: &str) -> Self {
        let properties = json!({
            "osName": "linux", "osType": "linux", "osSku": "Ubuntu 24.04.1 LTS", "osVersion": "6.8.0",
            "status": "Connected", "agentVersion": "1.55.03100", "osProfile": { "computerName": name },
            "detectedProperties": { "architecture": "amd64" },
            "agentConfiguration": { "guestConfigurationEnabled": "true" },
        });
        Self::new(name, "Microsoft.HybridCompute/machines", properties)
    }

    /// A Uniform Linux scale set.
    pub fn scale_set(name: &str) -> Self {
        let profile = profile("Linux", ["Canonical", "ubuntu-24_04-lts", "server"]);
        let properties = json!({ "orchestrationMode": "Uniform", "virtualMachineProfile": profile });
        Self::new(name, "Microsoft.Compute/virtualMachineScaleSets", properties)
    }

    pub fn subscription(self, guid: &str) -> Self {
        Self { subscription: guid.into(), ..self }
    }

    pub fn group(self, name: &str) -> Self {
        Self { group: name.into(), ..self }
    }

    pub fn location(self, location: &str) -> Self {
        self.edit(|body| body["location"] = location.into())
    }

    pub fn tag(self, name: &str, value: &str) -> Self {
        self.edit(|body| body["tags"][name] = value.into())
    }

    /// `running`, `stopped` or `deallocated`.
    pub fn power(self, state: &str) -> Self {
        let view = json!({ "instanceView": { "powerState": { "code": format!("PowerState/{state}") } } });
        self.edit(|body| body["properties"]["extended"] = view)
    }

    /// Made from a specialized disk: it has no `osProfile` and no image reference.
    pub fn specialized(self) -> Self {
        self.edit(|body| {
            let properties = body["properties"].as_object_mut().expect("properties is an object");
            properties.remove("osProfile");
            let os = properties["storageProfile"]["osDisk"]["osType"].clone();
            properties["storageProfile"] = json!({ "osDisk": { "osType": os, "createOption": "Attach" } });
        })
    }

    pub fn without_identity(self) -> Self {
        Self { system_identity: false, ..self }
    }

    pub fn without_extension(self) -> Self {
        Self { extension: false, ..self }
    }

    /// Attaches a user-assigned identity.
    pub fn user_identity(self, id: &str) -> Self {
        self.edit(|body| {
            body["identity"]["type"] = "UserAssigned".into();
            body["identity"]["userAssignedIdentities"][id] = json!({});
        })
    }

    pub fn edit(mut self, change: impl FnOnce(&mut Value)) -> Self {
        change(&mut self.body);
        self
    }

    pub fn id(&self) -> String {
        let Self { subscription, group, kind, name, .. } = self;
        format!("/subscriptions/{subscription}/resourceGroups/{group}/providers/{kind}/{name}")
    }

    pub(crate) fn add_to(self, state: &mut State) -> String {
        let id = self.id();
        state.put(&id, self.body);
        if self.system_identity {
            add_system_identity(state, &id);
        }
        if self.extension {
            add_extension(state, &id);
        }
        id
    }
}

fn profile(os: &str, [publisher, offer, sku]: [&str; 3]) -> Value {
    json!({
        "osProfile": { format!("{}Configuration", os.to_lowercase()): { "provisionVMAgent": true } },
        "storageProfile": {
            "imageReference": { "publisher": publisher, "offer": offer, "sku": sku, "version": "latest" },
            "osDisk": { "osType": os, "createOption": "FromImage" },
        },
    })
}

pub(crate) fn add_system_identity(state: &mut State, id: &str) {
    let mut machine = state.get(id).expect("the machine exists").clone();
    let identity = &mut machine["identity"];
    let both = identity["userAssignedIdentities"].is_object();
    identity["type"] = if both { "SystemAssigned, UserAssigned" } else { "SystemAssigned" }.into();
    identity["principalId"] = state.new_principal().into();
    identity["tenantId"] = TENANT.into();
    state.put(id, machine);
}

pub(crate) fn is_running(vm: &Value) -> bool {
    vm["properties"]["extended"]["instanceView"]["powerState"]["code"] == "PowerState/running"
}

pub(crate) fn os_of(vm: &Value) -> &str {
    text(&vm["properties"]["storageProfile"]["osDisk"]["osType"])
}

pub(crate) fn add_extension(state: &mut State, id: &str) {
    let vm = state.get(id).expect("the machine exists");
    let os = os_of(vm).to_owned();
    let extension = json!({
        "location": vm["location"],
        "properties": {
            "publisher": "Microsoft.GuestConfiguration", "type": format!("Configurationfor{os}"),
            "typeHandlerVersion": "1.0", "autoUpgradeMinorVersion": true, "provisioningState": "Succeeded",
        },
    });
    state.put(&format!("{id}/extensions/AzurePolicyfor{os}"), extension);
}
