//! The table of machines, as Resource Manager describes them.

use serde_json::{Value as Json, json};

use crate::fixture::GROUP;

const VM: &str = "Microsoft.Compute/virtualMachines";
const SCALE_SET: &str = "Microsoft.Compute/virtualMachineScaleSets";

/// Publisher, offer, SKU and system.
const IMAGES: [[&str; 4]; 38] = [
    ["Canonical", "ubuntu-24_04-lts", "server", "Linux"],
    ["canonical", "0001-com-ubuntu-server-focal", "20_04-lts-gen2", "Linux"],
    ["Canonical", "UbuntuServer", "12.04.5-LTS", "Linux"],
    ["RedHat", "RHEL", "9-lvm-gen2", "Linux"],
    ["RedHat", "RHEL", "6.10", "Linux"],
    ["OpenLogic", "CentOS", "7_9", "Linux"],
    ["OpenLogic", "CentOS", "6.10", "Linux"],
    ["Oracle", "Oracle-Linux", "ol94-lvm", "Linux"],
    ["Oracle", "Oracle-Linux", "6.10", "Linux"],
    ["cloudera", "cloudera-centos-os", "6_7", "Linux"],
    ["SUSE", "sles-15-sp6", "gen2", "Linux"],
    ["SUSE", "SLES", "11-SP4", "Linux"],
    ["Debian", "debian-12", "12-gen2", "Linux"],
    ["credativ", "Debian", "9", "Linux"],
    ["almalinux", "almalinux-x86_64", "9-gen2", "Linux"],
    ["MicrosoftCBLMariner", "azure-linux-3", "azure-linux-3-gen2", "Linux"],
    ["center-for-internet-security-inc", "cis-ubuntu", "cis-ubuntulinux2204-l1", "Linux"],
    ["center-for-internet-security-inc", "cis-windows-server-2019-v1-0-0-l1", "cis-ws2019-l1", "Windows"],
    ["microsoft-dsvm", "ubuntu-2204", "2204-gen2", "Linux"],
    ["microsoft-dsvm", "dsvm-win-2022", "winserver-2022", "Windows"],
    ["microsoft-ads", "linux-data-science-vm", "linuxdsvm", "Linux"],
    ["microsoft-ads", "windows-data-science-vm", "windows2016", "Windows"],
    ["microsoft-aks", "aks", "aks-ubuntu-2204", "Linux"],
    ["paloaltonetworks", "vmseries-flex", "byol", "Linux"],
    ["AzureDatabricks", "Databricks", "DatabricksWorker", "Linux"],
    ["azureopenshift", "aro4", "aro_414", "Linux"],
    ["MicrosoftWindowsServer", "WindowsServer", "2022-datacenter-g2", "Windows"],
    ["MicrosoftWindowsServer", "WindowsServer", "2008-R2-SP1", "Windows"],
    ["MicrosoftWindowsDesktop", "windows-11", "win11-24h2-ent", "Windows"],
    ["MicrosoftSQLServer", "sql2022-ws2022", "standard-gen2", "Windows"],
    ["MicrosoftSQLServer", "SQL2008R2SP3-WS2008R2SP1", "Standard", "Windows"],
    ["MicrosoftSQLServer", "sql2022-ubuntupro2004", "sqldev", "Linux"],
    ["esri", "arcgis-enterprise", "byol-111", "Windows"],
    ["batch", "rendering-windows2016", "rendering", "Windows"],
    ["pivotal", "bosh-windows-server-2019", "2019-sku2", "Windows"],
    ["cloud-infrastructure-services", "ad-dc-2022", "ad-dc-2022", "Windows"],
    ["example", "appliance", "2008-edition", "Windows"],
    ["center-for-internet-security-inc", "cis-win-2019-stig", "cis-win-2019-stig", "Windows"],
];

fn resource(name: &str, kind: &str, properties: Json) -> Json {
    json!({
        "id": format!("{GROUP}/providers/{kind}/{name}"),
        "name": name,
        "type": kind,
        "location": "uksouth",
        "properties": properties,
    })
}

fn profile(image: Json, system: &str) -> Json {
    json!({
        "storageProfile": { "imageReference": image, "osDisk": { "osType": system, "createOption": "FromImage" } },
        "osProfile": { format!("{}Configuration", system.to_lowercase()): { "provisionVMAgent": true } },
    })
}

fn marketplace([publisher, offer, sku, system]: [&str; 4]) -> Json {
    profile(json!({ "publisher": publisher, "offer": offer, "sku": sku, "version": "latest" }), system)
}

pub fn ubuntu() -> Json {
    resource("ubuntu", VM, marketplace(IMAGES[0]))
}

pub fn with(mut machine: Json, field: &str, value: Json) -> Json {
    machine[field] = value;
    machine
}

/// Every machine, untagged, by a name that says what it is.
pub fn table() -> Vec<Json> {
    let mut all: Vec<Json> =
        IMAGES.iter().map(|image| resource(&image[..3].join("_"), VM, marketplace(*image))).collect();
    for (system, image) in [("Linux", IMAGES[0]), ("Windows", IMAGES[26])] {
        let gallery = json!({ "id": format!("{GROUP}/providers/Microsoft.Compute/galleries/g/images/i") });
        let disk = |how: &str| json!({ "osType": system, "createOption": how });
        let specialized =
            json!({ "storageProfile": { "imageReference": gallery, "osDisk": disk("FromImage") } });
        let mut being_created = profile(gallery.clone(), system);
        being_created["storageProfile"]["osDisk"] = json!({ "createOption": "FromImage" });
        let scale_set =
            |profile: Json| json!({ "orchestrationMode": "Flexible", "virtualMachineProfile": profile });
        let others = [
            ("generalized", VM, profile(gallery.clone(), system)),
            ("being-created", VM, being_created),
            ("specialized", VM, specialized.clone()),
            ("attached-disk", VM, json!({ "storageProfile": { "osDisk": disk("Attach") } })),
            ("scale-set", SCALE_SET, scale_set(marketplace(image))),
            ("specialized-scale-set", SCALE_SET, scale_set(specialized)),
            ("arc", "Microsoft.HybridCompute/machines", json!({ "osName": system.to_lowercase() })),
            (
                "vsphere",
                "Microsoft.ConnectedVMwarevSphere/virtualMachines",
                json!({ "osProfile": { "osType": system } }),
            ),
        ];
        all.extend(
            others.map(|(name, kind, properties)| resource(&format!("{system}-{name}"), kind, properties)),
        );
    }
    let aks = |name, kind, tag: &str, properties| {
        with(resource(name, kind, properties), "tags", json!({ tag: "pool" }))
    };
    all.push(aks("aks-node", VM, "aks-managed-poolName", marketplace(IMAGES[22])));
    let pool = json!({ "virtualMachineProfile": marketplace(IMAGES[22]) });
    all.push(aks("aks-pool", SCALE_SET, "aks-managed-orchestrator", pool));
    all.push(resource("says-nothing", VM, json!({})));
    all.push(resource("arc-never-connected", "Microsoft.HybridCompute/machines", json!({})));
    all.push(resource("storage", "Microsoft.Storage/storageAccounts", json!({})));
    all
}

/// Each machine of the table as it is, and with the tag `env` in several spellings.
pub fn tagged_and_untagged() -> Vec<Json> {
    let variants = |machine: Json| {
        let tagged = [("env", "prod"), ("ENV", "Prod"), ("env", "production")].map(|(name, value)| {
            let mut machine = machine.clone();
            machine["tags"][name] = value.into();
            machine
        });
        [machine].into_iter().chain(tagged)
    };
    table().into_iter().flat_map(variants).collect()
}
