#!/bin/bash
# The guest's side of a test. It says `ready` after each boot. It then reads scripts, each ended by a NUL, and
# answers each with one line: the status, and standard output and standard error in base64, with a comma between.
export HOME=/root LANG=C.UTF-8 PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
cd "$HOME" || exit
exec 3<>/dev/virtio-ports/runner
encode() { if [ -s "$1" ]; then base64 --wrap=0 "$1"; fi; }

echo ready >&3
while IFS= read -r -d '' script <&3; do
  # New files each time, since a script may leave a process that still writes to its own.
  output=/run/runner/$((++count))
  bash -euo pipefail -c "$script" </dev/null >"$output.1" 2>"$output.2" 3>&-
  echo "$?,$(encode "$output.1"),$(encode "$output.2")" >&3
done
