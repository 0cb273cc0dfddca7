# Runs `dscc deploy` when a package or a policy changes, and `dscc destroy` on destroy.

terraform {
  required_version = ">= 1.4"

  required_providers {
    external = {
      source  = "registry.terraform.io/hashicorp/external"
      version = ">= 2.3"
    }
  }
}

locals {
  request = {
    path            = var.path
    parameters      = jsonencode(var.parameters)
    parameter_files = jsonencode(var.parameter_files)
  }

  built = data.external.build.result
  owner = { project = local.built.project, scope = lower(local.built.scope), cloud = local.built.cloud }
}

# Builds in memory, with no network and no credentials.
data "external" "build" {
  program = [var.dscc, "external"]
  query   = local.request
}

# Cleaning up is a resource of its own, so that rerunning the deployment destroys nothing.
resource "terraform_data" "cleanup" {
  input            = var.dscc
  triggers_replace = local.owner

  lifecycle {
    # While any parameter is unknown, so is the owner, and that alone would plan a replacement.
    ignore_changes = [triggers_replace]
  }

  provisioner "local-exec" {
    when        = destroy
    interpreter = [self.input, "external"]
    command     = "destroy"
    environment = { DSCC_REQUEST = jsonencode(self.triggers_replace) }
  }
}

resource "terraform_data" "deploy" {
  triggers_replace = [local.built.fingerprint, terraform_data.cleanup.id]

  lifecycle {
    precondition {
      condition     = jsonencode(terraform_data.cleanup.triggers_replace) == jsonencode(local.owner)
      error_message = "The project's name, scope or cloud has changed, which would leave the old deployment behind. To remove it and deploy the new one, apply with -replace on this module's terraform_data.cleanup."
    }
  }

  provisioner "local-exec" {
    interpreter = [var.dscc, "external"]
    command     = "deploy"
    environment = { DSCC_REQUEST = jsonencode(merge(local.request, { fingerprint = local.built.fingerprint })) }
  }
}
