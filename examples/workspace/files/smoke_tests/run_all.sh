#!/usr/bin/env bash
# Runs every check in this folder, and fails if any does.
set -euo pipefail
status=0
for check in "$(dirname "$0")"/check_*.sh; do
  if "$check"; then echo "ok      $check"; else echo "FAILED  $check" && status=1; fi
done
exit $status
