# shellcheck shell=bash
from_conda opentofu opentofu terraform-provider-external terraform-provider-azurerm
link "$DSCC_TOOLS/opentofu/bin/tofu"
