# azurerm has one resource type for each level of scope.

resource "azurerm_management_group_policy_assignment" "this" {
  for_each = { for key, it in local.assignments : key => it if it.scope_kind == "management group" }

  name                 = each.value.name
  management_group_id  = each.value.scope
  policy_definition_id = local.definition_ids[each.key]
  display_name         = each.value.display_name
  description          = each.value.description
  metadata             = each.value.metadata
  parameters           = each.value.parameters == "{}" ? null : each.value.parameters
  not_scopes           = each.value.not_scopes
  location             = each.value.location

  non_compliance_message {
    content = each.value.non_compliance_message
  }

  dynamic "identity" {
    for_each = each.value.location == null ? [] : ["SystemAssigned"]
    content {
      type = identity.value
    }
  }
}

resource "azurerm_subscription_policy_assignment" "this" {
  for_each = { for key, it in local.assignments : key => it if it.scope_kind == "subscription" }

  name                 = each.value.name
  subscription_id      = each.value.scope
  policy_definition_id = local.definition_ids[each.key]
  display_name         = each.value.display_name
  description          = each.value.description
  metadata             = each.value.metadata
  parameters           = each.value.parameters == "{}" ? null : each.value.parameters
  not_scopes           = each.value.not_scopes
  location             = each.value.location

  non_compliance_message {
    content = each.value.non_compliance_message
  }

  dynamic "identity" {
    for_each = each.value.location == null ? [] : ["SystemAssigned"]
    content {
      type = identity.value
    }
  }
}

resource "azurerm_resource_group_policy_assignment" "this" {
  for_each = { for key, it in local.assignments : key => it if it.scope_kind == "resource group" }

  name                 = each.value.name
  resource_group_id    = each.value.scope
  policy_definition_id = local.definition_ids[each.key]
  display_name         = each.value.display_name
  description          = each.value.description
  metadata             = each.value.metadata
  parameters           = each.value.parameters == "{}" ? null : each.value.parameters
  not_scopes           = each.value.not_scopes
  location             = each.value.location

  non_compliance_message {
    content = each.value.non_compliance_message
  }

  dynamic "identity" {
    for_each = each.value.location == null ? [] : ["SystemAssigned"]
    content {
      type = identity.value
    }
  }
}

locals {
  # The prerequisites assign a built-in initiative, so they have no definition here.
  definition_ids = {
    for key, it in local.assignments :
    key => contains(keys(local.definitions), key) ? azurerm_policy_definition.this[key].id : it.definition_id
  }

  assigned = merge(
    azurerm_management_group_policy_assignment.this,
    azurerm_subscription_policy_assignment.this,
    azurerm_resource_group_policy_assignment.this,
  )
}

resource "azurerm_role_assignment" "assignment" {
  for_each = local.roles

  scope                = each.value.scope
  role_definition_name = each.value.role
  principal_id         = local.assigned[each.value.assignment].identity[0].principal_id
  principal_type       = "ServicePrincipal"

  # An identity must not be able to change a machine that is yet to be made exempt.
  depends_on = [
    azurerm_management_group_policy_exemption.this,
    azurerm_subscription_policy_exemption.this,
    azurerm_resource_group_policy_exemption.this,
    azurerm_resource_policy_exemption.this,
  ]
}
