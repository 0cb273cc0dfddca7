output "assignment_ids" {
  description = "The id of each policy assignment, by the name of its `assignment` block."
  value       = { for key in keys(local.definitions) : key => local.assigned[key].id }
}

output "container_id" {
  description = "The container that holds the packages."
  value       = azurerm_storage_container.packages.id
}
