# shellcheck shell=bash
git ls-files '*.github/workflows/*.yml' | xargs actionlint
git ls-files '*.azure-pipelines/*.yml' |
  xargs check-jsonschema --quiet --builtin-schema vendor.azure-pipelines \
    --regex-variant nonunicode
