# Plans the module with the real provider's schema and made-up replies. It needs dscc on PATH, and no Azure.

mock_provider "azurerm" {
  mock_data "azurerm_client_config" {
    defaults = { subscription_id = "00000000-0000-4000-8000-00000000d5cc" }
  }

  mock_resource "azurerm_storage_container" {
    defaults = { id = "/subscriptions/00000000-0000-4000-8000-00000000d5cc/resourceGroups/ops/providers/Microsoft.Storage/storageAccounts/acmeops/blobServices/default/containers/c" }
  }

  mock_resource "azurerm_policy_definition" {
    defaults = { id = "/subscriptions/00000000-0000-4000-8000-00000000d5cc/providers/Microsoft.Authorization/policyDefinitions/d" }
  }

  mock_resource "azurerm_subscription_policy_assignment" {
    defaults = { id = "/subscriptions/00000000-0000-4000-8000-00000000d5cc/providers/Microsoft.Authorization/policyAssignments/a" }
  }

  mock_resource "azurerm_resource_group_policy_assignment" {
    defaults = { id = "/subscriptions/00000000-0000-4000-8000-00000000d5cc/resourceGroups/build/providers/Microsoft.Authorization/policyAssignments/a" }
  }

  mock_resource "azurerm_management_group_policy_assignment" {
    defaults = { id = "/providers/Microsoft.Management/managementGroups/root/providers/Microsoft.Authorization/policyAssignments/a" }
  }
}

variables {
  readers = { machines = "00000000-0000-4000-8000-000000000009" }
}

run "a_subscription" {
  command = plan

  variables {
    path            = "../../examples/fleet"
    parameter_files = ["../../examples/fleet/example.params.json"]
  }

  assert {
    condition     = length(azurerm_storage_blob.package) == 2 && alltrue([for blob in azurerm_storage_blob.package : strcontains(blob.name, filesha256(blob.source))])
    error_message = "Each package must be uploaded once, under its hash."
  }

  assert {
    condition     = alltrue([for it in azurerm_policy_definition.this : contains(keys(azurerm_storage_blob.package), basename(jsondecode(it.metadata).guestConfiguration.contentUri))])
    error_message = "Each definition must point at one of the blobs."
  }

  assert {
    condition     = length(azurerm_subscription_policy_assignment.this["baseline"].identity) == 0 && azurerm_subscription_policy_assignment.this["web"].location == "uksouth"
    error_message = "Only an assignment that changes machines has an identity."
  }

  assert {
    condition     = length(azurerm_role_assignment.assignment) == 2 && length(terraform_data.remediation) == 1
    error_message = "Each assignment that changes machines needs a role and a task."
  }

  assert {
    condition     = strcontains(azurerm_subscription_policy_assignment.this["web"].non_compliance_message[0].content, "dscc status")
    error_message = "The portal must say where to look."
  }

  assert {
    condition     = one(values(azurerm_resource_group_policy_exemption.this)).description == "The lab is rebuilt every night."
    error_message = "The lab must be exempt."
  }
}

run "a_management_group" {
  command = plan

  variables {
    path            = "../../examples/management-group"
    parameter_files = ["../../examples/management-group/example.params.json"]
    parameters      = { workspace_id = "from-terraform", prerequisites = true }
  }

  assert {
    condition     = azurerm_policy_definition.this["canary"].management_group_id == "/providers/Microsoft.Management/managementGroups/root"
    error_message = "The definitions belong in the management group."
  }

  assert {
    condition     = jsondecode(azurerm_management_group_policy_assignment.this["stable"].parameters).workspace.value == "from-terraform"
    error_message = "The value must reach the policy parameter."
  }

  assert {
    condition     = length(azurerm_management_group_policy_assignment.this) == 3 && length(local.remediations) == 5
    error_message = "The prerequisites need an assignment, and a task for each of their four policies."
  }
}
