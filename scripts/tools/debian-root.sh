# shellcheck shell=bash
# The Debian 12 system that throwaway roots are overlays of.
# Uses: lib/debian.sh
# shellcheck source=scripts/tools/lib/debian.sh
. "$RECIPES/lib/debian.sh"
packages=(
  acl apt-utils attr auditd ca-certificates createrepo-c cron curl dbus dnf gpg gpg-agent iproute2 kmod
  cracklib-runtime libpam-pwquality libpam-systemd logrotate openssh-client openssh-server pamtester procps rpm
  rsyslog sudo systemd systemd-sysv zypper
)
root=$DSCC_TOOLS/debian-root
make_tree "$root.new" bookworm "${packages[@]}"
in_tree "$root.new" systemctl --quiet disable auditd
put_in_place "$root"
