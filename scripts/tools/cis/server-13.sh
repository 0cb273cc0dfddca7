# shellcheck shell=bash
# The Debian 13 virtual machine that the baseline is checked on.
# Uses: cis/tree-13.sh cis/server/machine.sh
# shellcheck source=scripts/tools/cis/server/machine.sh
. "$RECIPES/cis/server/machine.sh"
make_server 13
