# Terraform owns the Azure objects; dscc builds them, and starts the remediation tasks.

terraform {
  required_version = ">= 1.4"

  required_providers {
    azurerm = {
      source = "registry.terraform.io/hashicorp/azurerm"
      # A blob has `storage_container_id` from 4.77, and nothing else from 5.0.
      version = ">= 4.77, < 6.0"
    }
    external = {
      source  = "registry.terraform.io/hashicorp/external"
      version = ">= 2.3"
    }
  }
}

data "external" "build" {
  program = [var.dscc, "external"]
  query   = local.request
}

data "azurerm_client_config" "current" {}

locals {
  request = {
    path            = var.path
    parameters      = jsonencode(var.parameters)
    parameter_files = jsonencode(var.parameter_files)
    owner           = "terraform"
    # Relative, so that every checkout has the same plan.
    package_folder = ".terraform/dscc"
  }

  built        = data.external.build.result
  blobs        = jsondecode(local.built.blobs)
  definitions  = jsondecode(local.built.definitions)
  assignments  = jsondecode(local.built.assignments)
  roles        = jsondecode(local.built.roles)
  exemptions   = jsondecode(local.built.exemptions)
  remediations = jsondecode(local.built.remediations)

  in_management_group = local.built.scope_kind == "management group"
}

resource "azurerm_storage_container" "packages" {
  name                  = local.built.container
  storage_account_id    = local.built.storage_account
  container_access_type = "private"
}

resource "azurerm_role_assignment" "reader" {
  for_each = var.readers

  scope                = azurerm_storage_container.packages.id
  role_definition_name = "Storage Blob Data Reader"
  principal_id         = each.value
}

resource "azurerm_storage_blob" "package" {
  for_each = local.blobs

  name                 = each.key
  storage_container_id = azurerm_storage_container.packages.id
  type                 = "Block"
  content_type         = "application/zip"
  source               = each.value

  lifecycle {
    # The old package goes only after the definitions have moved on.
    create_before_destroy = true
    # azurerm reads the container's id back in Azure's letter case, and any difference would replace the blob.
    ignore_changes       = [storage_container_id]
    replace_triggered_by = [azurerm_storage_container.packages.id]
  }
}

# Azure never lets a definition lose a parameter, so other parameters mean a new definition.
resource "terraform_data" "parameter_names" {
  for_each = local.definitions

  triggers_replace = keys(jsondecode(each.value.parameters))
}

resource "azurerm_policy_definition" "this" {
  for_each = local.definitions

  name                = each.value.name
  management_group_id = local.in_management_group ? local.built.scope : null
  policy_type         = "Custom"
  mode                = each.value.mode
  display_name        = each.value.display_name
  description         = each.value.description
  metadata            = each.value.metadata
  parameters          = each.value.parameters == "{}" ? null : each.value.parameters
  policy_rule         = each.value.policy_rule

  depends_on = [azurerm_storage_blob.package]

  lifecycle {
    replace_triggered_by = [terraform_data.parameter_names[each.key]]

    precondition {
      condition     = local.in_management_group || lower(basename(local.built.scope)) == lower(data.azurerm_client_config.current.subscription_id)
      error_message = "The azurerm provider works in another subscription than the project's scope, ${local.built.scope}."
    }
  }
}
