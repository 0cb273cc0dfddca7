#!/usr/bin/env bash
# Stands in for snap. Each file in /var/lib/snaps holds a snap's channel and notes.
set -euo pipefail
shopt -s nullglob
cd /var/lib/snaps
verb=$1 names=() channel='' notes=- hold=''
shift
while [ $# -gt 0 ]; do
  case $1 in
    --classic) notes=classic ;;
    --channel) channel=$2 && shift ;;
    --hold | --unhold) hold=$1 ;;
    --*) ;;
    *) names+=("$1") ;;
  esac
  shift
done
case $channel in stable | beta | edge) channel=latest/$channel ;; esac

if [ "$verb" = list ]; then
  echo 'Name  Version  Rev  Tracking  Publisher  Notes'
  for name in *; do
    read -r channel notes <"$name"
    echo "$name  1.0  7  $channel  publisher**  $notes"
  done
fi
for name in "${names[@]}"; do
  case $verb$hold in
    install | refresh) echo "${channel:-latest/stable} $notes" >"$name" ;;
    refresh--hold) sed -i 's/$/,held/; s/ -,/ /' "$name" ;;
    refresh--unhold) sed -i 's/,held//; s/ held/ -/' "$name" ;;
    remove) rm "$name" ;;
  esac
done
