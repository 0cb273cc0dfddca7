# shellcheck shell=bash
git ls-files '*.tf' '*.tftest.hcl' | TF_CLI_CONFIG_FILE=/dev/null xargs tofu fmt -check -diff
