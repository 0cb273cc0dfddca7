# A task's name changes with its definition and assignment, so each change starts a new task.

resource "azurerm_management_group_policy_remediation" "this" {
  for_each = { for key, it in local.remediations : key => it if it.scope_kind == "management group" }

  name                           = each.key
  management_group_id            = each.value.scope
  policy_assignment_id           = local.assigned[each.value.assignment].id
  policy_definition_reference_id = each.value.reference_id
  resource_count                 = each.value.limit

  # An exempt machine must be exempt before anything is applied.
  depends_on = [
    azurerm_role_assignment.assignment,
    azurerm_role_assignment.reader,
    azurerm_management_group_policy_exemption.this,
    azurerm_subscription_policy_exemption.this,
    azurerm_resource_group_policy_exemption.this,
    azurerm_resource_policy_exemption.this,
  ]
}

resource "azurerm_subscription_policy_remediation" "this" {
  for_each = { for key, it in local.remediations : key => it if it.scope_kind == "subscription" }

  name                           = each.key
  subscription_id                = each.value.scope
  policy_assignment_id           = local.assigned[each.value.assignment].id
  policy_definition_reference_id = each.value.reference_id
  resource_count                 = each.value.limit
  resource_discovery_mode        = "ReEvaluateCompliance"

  # An exempt machine must be exempt before anything is applied.
  depends_on = [
    azurerm_role_assignment.assignment,
    azurerm_role_assignment.reader,
    azurerm_management_group_policy_exemption.this,
    azurerm_subscription_policy_exemption.this,
    azurerm_resource_group_policy_exemption.this,
    azurerm_resource_policy_exemption.this,
  ]
}

resource "azurerm_resource_group_policy_remediation" "this" {
  for_each = { for key, it in local.remediations : key => it if it.scope_kind == "resource group" }

  name                           = each.key
  resource_group_id              = each.value.scope
  policy_assignment_id           = local.assigned[each.value.assignment].id
  policy_definition_reference_id = each.value.reference_id
  resource_count                 = each.value.limit
  resource_discovery_mode        = "ReEvaluateCompliance"

  # An exempt machine must be exempt before anything is applied.
  depends_on = [
    azurerm_role_assignment.assignment,
    azurerm_role_assignment.reader,
    azurerm_management_group_policy_exemption.this,
    azurerm_subscription_policy_exemption.this,
    azurerm_resource_group_policy_exemption.this,
    azurerm_resource_policy_exemption.this,
  ]
}
