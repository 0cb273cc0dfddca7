output "fingerprint" {
  description = "Changes when, and only when, there is something new to deploy."
  value       = local.built.fingerprint
  depends_on  = [terraform_data.deploy]
}

output "assignment_ids" {
  description = "The id of each policy assignment, by the name of its `assignment` block."
  value       = jsondecode(local.built.assignment_ids)
  depends_on  = [terraform_data.deploy]
}
