# dscc starts the remediation tasks, because azurerm's resources do not suit them. Azure forgets a task after 60 days,
# and Terraform would then make it again. And a task at a management group finds no machine for a new assignment, so
# dscc starts one in each subscription.

resource "terraform_data" "remediation" {
  count = length(local.remediations) > 0 ? 1 : 0

  triggers_replace = {
    # A task's name changes with its definition and its assignment.
    tasks      = keys(local.remediations)
    exemptions = keys(local.exemptions)
    # A new role means a new identity, and so an assignment that was made again.
    roles = [for role in azurerm_role_assignment.assignment : role.id]
  }

  provisioner "local-exec" {
    interpreter = [var.dscc, "external"]
    command     = "remediate"
    environment = { DSCC_REQUEST = jsonencode(merge(local.request, { fingerprint = local.built.fingerprint })) }
  }

  # An exempt machine must be exempt before anything is applied.
  depends_on = [
    azurerm_role_assignment.reader,
    azurerm_management_group_policy_exemption.this,
    azurerm_subscription_policy_exemption.this,
    azurerm_resource_group_policy_exemption.this,
    azurerm_resource_policy_exemption.this,
  ]
}
