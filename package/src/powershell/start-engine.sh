#!/bin/sh
# Starts the engine in the folder $1. The agent unpacks it without its execute bit, perhaps on a noexec mount.
engine=$1/dscc-runtime
# The agent gives no PATH.
export PATH="${PATH:+$PATH:}/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
[ -x "$engine" ] || chmod u+x "$engine" 2>/dev/null
[ -x "$engine" ] && exec "$engine" serve "$1"

# Runs a private copy from the first folder that allows it, through a descriptor, so that nothing is left behind.
for folder in "${TMPDIR:-/tmp}" /run /var/lib /usr/libexec /usr/lib "${HOME:-/root}"; do
  private=$(mktemp -d "$folder/dscc.XXXXXXXX" 2>/dev/null) || continue
  copy=$private/dscc-runtime
  if cp "$engine" "$copy" 2>/dev/null && chmod u+x "$copy" && [ -x "$copy" ]; then
    exec 9<"$copy"
    rm -rf "$private"
    exec /proc/self/fd/9 serve "$1"
  fi
  rm -rf "$private"
done
echo "cannot run $engine, nor a copy of it in any other folder" >&2
exit 126
