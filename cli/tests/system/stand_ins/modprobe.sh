#!/usr/bin/env bash
# Stands in for modprobe's work on the kernel. The real one reads the configuration.
set -euo pipefail
if [ "$1" = --remove ]; then exec rm -r "/sys/module/$2"; fi
configuration=$(/sbin/modprobe --showconfig)
if [ "$1" = nonesuch ] || grep -q "^install $1 " <<<"$configuration"; then
  echo "modprobe: FATAL: Module $1 not found" >&2
  exit 1
fi
mkdir -p "/sys/module/$1/parameters"
echo live >"/sys/module/$1/initstate"
echo 0 >"/sys/module/$1/refcnt"
sed -n "s/^options $1 //p" <<<"$configuration" | while IFS='=' read -r name value; do
  echo "$value" >"/sys/module/$1/parameters/$name"
done
