#!/usr/bin/env bash
# The virus scanner answers, and its scans are on.
set -euo pipefail
clamdscan --ping 3 >/dev/null
for unit in clamav-clamonacc.service clamav-clamdscan.timer; do systemctl --quiet is-active "$unit"; done
