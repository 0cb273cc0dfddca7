# dscc deploys examples/fleet whenever it changes.

variable "subscription" {
  description = "The id of the subscription that holds the machines."
  type        = string
}

variable "storage_account" {
  description = "The resource id of the storage account for the packages."
  type        = string
}

# Stands in for an azurerm_storage_account: its output is known only after apply.
resource "terraform_data" "storage_account" {
  input = var.storage_account
}

module "machines" {
  source = "../../deploy"

  path = "${path.module}/../../../examples/fleet"
  parameters = {
    subscription    = var.subscription
    storage_account = terraform_data.storage_account.output
    locations       = ["uksouth", "ukwest"]
    web_tags        = { role = "web" }
  }
}

output "assignment_ids" {
  value = module.machines.assignment_ids
}
