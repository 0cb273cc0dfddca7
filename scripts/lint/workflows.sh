# shellcheck shell=bash
git ls-files '*.github/workflows/*.yml' | xargs actionlint
