#!/usr/bin/env bash
# The data is mounted, and the input cannot be changed.
set -euo pipefail
for path in /home /mnt/{input,output,shared}; do mountpoint --quiet "$path"; done
findmnt --options ro /mnt/input >/dev/null
findmnt --options rw /mnt/output >/dev/null
