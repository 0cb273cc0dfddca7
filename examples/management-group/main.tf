# One deployment for each file in environments/.

variable "root_group" {
  description = "The name of the management group above all the environments."
  type        = string
}

variable "storage_account" {
  description = "The resource id of the storage account for the packages."
  type        = string
}

variable "workspace_ids" {
  description = "Each environment's Log Analytics workspace."
  type        = map(string)
}

module "environment" {
  source   = "../../terraform/deploy"
  for_each = toset([for file in fileset("${path.module}/environments", "*.params") : trimsuffix(file, ".params")])

  path            = path.module
  parameter_files = ["${path.module}/environments/${each.key}.params"]
  parameters = {
    root_group      = var.root_group
    storage_account = var.storage_account
    workspace_id    = var.workspace_ids[each.key]
  }
}

output "assignment_ids" {
  value = { for name, deployed in module.environment : name => deployed.assignment_ids }
}
