#!/usr/bin/env bash
# The directory knows at least one user.
set -euo pipefail
getent --service=ldap passwd | grep . >/dev/null
