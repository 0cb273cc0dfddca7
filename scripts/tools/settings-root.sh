# shellcheck shell=bash
# A Debian 12 system with the programs that own the files which `Setting` knows.
# Uses: lib/debian.sh
# shellcheck source=scripts/tools/lib/debian.sh
. "$RECIPES/lib/debian.sh"
packages=(
  chrony fail2ban grub2-common krb5-user libpwquality-tools mariadb-server-core mariadb-common php-cli php-fpm
  postfix postgresql-15 python3-yaml samba-common-bin sssd-common
)
root=$DSCC_TOOLS/settings-root
"$RECIPES/../install-tools" debian-root
rm -rf --one-file-system "$root.new"
cp -a "$DSCC_TOOLS/debian-root" "$root.new"
# A cluster is slow to make, and the server reads its settings without one.
mkdir -p "$root.new/etc/postgresql-common/createcluster.d"
echo 'create_main_cluster = false' >"$root.new/etc/postgresql-common/createcluster.d/none.conf"
echo 'postfix postfix/main_mailer_type select No configuration' | in_tree "$root.new" debconf-set-selections
add_packages "$root.new" "${packages[@]}"
touch "$root.new/etc/postfix/main.cf"
put_in_place "$root"
