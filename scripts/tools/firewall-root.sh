# shellcheck shell=bash
# A Debian 12 system with nftables, ufw and firewalld, all of them off.
# Uses: lib/debian.sh
# shellcheck source=scripts/tools/lib/debian.sh
. "$RECIPES/lib/debian.sh"
root=$DSCC_TOOLS/firewall-root
"$RECIPES/../install-tools" debian-root
rm -rf --one-file-system "$root.new"
cp -a "$DSCC_TOOLS/debian-root" "$root.new"
add_packages "$root.new" firewalld iptables nftables ufw
in_tree "$root.new" systemctl --quiet disable firewalld
put_in_place "$root"
