#!/usr/bin/env bash
# Stands in for auditctl, with /run/audit for the kernel. It lists rules in the spelling that auditctl does.
set -euo pipefail
shopt -s lastpipe
kernel=/run/audit
if [ ! -d $kernel ]; then
  mkdir $kernel
  : >$kernel/rules
  printf '%s\n' 'enabled 1' 'failure 1' 'pid 612' 'rate_limit 0' 'backlog_limit 64' 'lost 0' 'backlog 0' \
    'backlog_wait_time 60000' 'loginuid_immutable 0 unlocked' >$kernel/status
fi
# After -c, a refused rule is skipped, and only the exit status tells.
goes_on='' status=0
refuse() { echo "$1" >&2 && status=1 && { [ "$goes_on" ] || exit 1; }; }
setting() { sed -i "s/^$1 .*/$1 $2/" $kernel/status; }
add() { if grep -qxF -- "$1" $kernel/rules; then refuse 'Rule exists'; else echo "$1" >>$kernel/rules; fi; }

case $1 in
  -s) cat $kernel/status ;;
  -l) grep . $kernel/rules || echo 'No rules' ;;
  -R)
    if grep -qx 'enabled 2' $kernel/status; then refuse 'The audit system is in immutable mode'; fi
    sed -E '/^-a/{s/ -k / -F key=/g; s/=(unset|4294967295)/=-1/; s/exit,always/always,exit/; s/a0=2 /a0=0x2 /
      s/a2=16 /a2=0x10 /; s/-C euid!=uid/-C uid!=euid/; /-S /!s/,exit/,exit -S all/}; /^-w/s,/ -p, -p,' "$2" |
      while read -r option value rest; do
        case $option in
          -c) goes_on=yes ;;
          -D) : >$kernel/rules ;;
          -b) setting backlog_limit "$value" ;;
          -e) setting enabled "$value" ;;
          -f) setting failure "$value" ;;
          --backlog_wait_time) setting backlog_wait_time "$value" ;;
          -w | -a)
            if [ "$option" = -w ] && [ ! -d "$(dirname "$value")" ]; then
              refuse 'No such file or directory'
            else
              add "$option $value${rest:+ $rest}"
            fi
            ;;
        esac
      done
    ;;
  *) refuse "unexpected: $*" ;;
esac
exit $status
