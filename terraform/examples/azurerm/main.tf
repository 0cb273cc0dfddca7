# Terraform owns the container, packages, definitions and assignments of examples/fleet.

terraform {
  required_providers {
    azurerm = {
      source  = "registry.terraform.io/hashicorp/azurerm"
      version = ">= 4.77, < 6.0"
    }
  }
}

provider "azurerm" {
  subscription_id     = var.subscription
  storage_use_azuread = true

  # From 5.0, azurerm registers nothing unless asked.
  resource_providers_to_register = ["Microsoft.GuestConfiguration", "Microsoft.PolicyInsights"]

  features {}
}

variable "subscription" {
  description = "The id of the subscription that holds the machines."
  type        = string
}

variable "storage_account" {
  description = "The resource id of the storage account for the packages."
  type        = string
}

variable "machine_group" {
  description = "The object id of an Entra group that holds the machines' identities."
  type        = string
}

module "machines" {
  source = "../../azurerm"

  path    = "${path.module}/../../../examples/fleet"
  readers = { machines = var.machine_group }
  parameters = {
    subscription    = var.subscription
    storage_account = var.storage_account
  }
}

output "assignment_ids" {
  value = module.machines.assignment_ids
}
