# shellcheck shell=bash
# The files of the Debian 12 server that the baseline is checked on.
# Uses: debian-root.sh cis/server/tree.sh
# shellcheck source=scripts/tools/cis/server/tree.sh
. "$RECIPES/cis/server/tree.sh"
make_server_tree 12 debian-root
