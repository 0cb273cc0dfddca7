#!/usr/bin/env bash
# Stands in for semanage, keeping its tables as it prints them.
set -euo pipefail
cd /var/lib/selinux
if [ "$1" != import ]; then exec cat "$1"; fi
while read -ra order; do
  case "${order[*]:0:2}" in
    'boolean --modify') sed -i -E "/^${order[3]} /s/\(.*\)/(${order[2]#--}   ,   ${order[2]#--})/" boolean ;;
    'port --add' | 'port --modify')
      if [ "${order[1]}" = --add ] && grep -qE "${order[5]} .* ${order[6]}(,|$)" port; then
        echo "ValueError: Port ${order[5]}/${order[6]} already defined" >&2
        exit 1
      fi
      echo "${order[3]}    ${order[5]}      ${order[6]}" >>port
      ;;
    *) exit 2 ;;
  esac
done
