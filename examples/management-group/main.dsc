// One source for a whole hierarchy. Each environment is a project of its own, with a file in environments/.

import "lib/baseline.dsc" as shared

/// The management group that holds the definitions. It is above every environment.
param root_group: string

/// The resource id of the storage account for the packages.
param storage_account: string

/// The Log Analytics workspace that the machines report to. Terraform passes it in.
param workspace_id: string

param environment: "dev" | "prod"

/// The management group that holds this environment's machines.
param group: string

param banner: string = "Authorised use only."
param umask: "022" | "027" | "077" = "027"
param mode: "audit" | "auto_correct" = "audit"

/// Whether to give the machines the identity and the extension that they need.
param prerequisites: bool = false

/// A released package to hold all but the canaries on, such as "releases/Estate-1.0.0.zip".
param released: string = ""

let groups = "/providers/Microsoft.Management/managementGroups"
let canaries = { ring = "canary" }

/// What every Linux machine of the estate must look like.
configuration Estate {
  platform = "linux"
  version  = "1.0.0"

  /// The Log Analytics workspace that this machine reports to.
  policy param workspace: string

  shared.Baseline baseline { banner = banner, umask = umask }

  File monitoring { path = "/etc/estate/workspace", content = "${workspace}\n", mode = "0644" }
}

azure {
  project         = "estate-${environment}"
  scope           = "${groups}/${root_group}"
  location        = "uksouth"
  storage_account = storage_account
  prerequisites   = prerequisites
}

/// The canaries always get the newest configuration.
assignment canary {
  configuration = Estate
  scope         = "${groups}/${group}"
  mode          = "auto_correct"
  tags          = canaries
  parameters    = { workspace = workspace_id }
}

/// Every other machine.
assignment stable {
  configuration = released == "" ? Estate : file(released)
  scope         = "${groups}/${group}"
  mode          = mode
  exclude_tags  = canaries
  parameters    = { workspace = workspace_id }
}
