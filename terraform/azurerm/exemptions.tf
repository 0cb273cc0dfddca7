# azurerm has one resource type for each level of scope.

resource "azurerm_management_group_policy_exemption" "this" {
  for_each = { for key, it in local.exemptions : key => it if it.scope_kind == "management group" }

  name                 = each.key
  management_group_id  = each.value.scope
  policy_assignment_id = local.assigned[each.value.assignment].id
  exemption_category   = each.value.category
  display_name         = each.value.display_name
  description          = each.value.description
  expires_on           = each.value.expires_on
  metadata             = each.value.metadata
}

resource "azurerm_subscription_policy_exemption" "this" {
  for_each = { for key, it in local.exemptions : key => it if it.scope_kind == "subscription" }

  name                 = each.key
  subscription_id      = each.value.scope
  policy_assignment_id = local.assigned[each.value.assignment].id
  exemption_category   = each.value.category
  display_name         = each.value.display_name
  description          = each.value.description
  expires_on           = each.value.expires_on
  metadata             = each.value.metadata
}

resource "azurerm_resource_group_policy_exemption" "this" {
  for_each = { for key, it in local.exemptions : key => it if it.scope_kind == "resource group" }

  name                 = each.key
  resource_group_id    = each.value.scope
  policy_assignment_id = local.assigned[each.value.assignment].id
  exemption_category   = each.value.category
  display_name         = each.value.display_name
  description          = each.value.description
  expires_on           = each.value.expires_on
  metadata             = each.value.metadata
}

resource "azurerm_resource_policy_exemption" "this" {
  for_each = { for key, it in local.exemptions : key => it if it.scope_kind == "resource" }

  name                 = each.key
  resource_id          = each.value.scope
  policy_assignment_id = local.assigned[each.value.assignment].id
  exemption_category   = each.value.category
  display_name         = each.value.display_name
  description          = each.value.description
  expires_on           = each.value.expires_on
  metadata             = each.value.metadata
}
