# shellcheck shell=bash
# The Debian system that throwaway roots are overlays of. It has this machine's release, so that the test
# programs built here run in it.
from_debian debootstrap
packages=(
  acl apt-utils attr auditd ca-certificates createrepo-c cron curl dbus dnf gpg gpg-agent iproute2 kmod
  cracklib-runtime libpam-pwquality libpam-systemd logrotate openssh-client openssh-server pamtester procps rpm
  rsyslog sudo systemd systemd-sysv zypper
)
root=$DSCC_TOOLS/debian-root
new=$root.new
rm -rf --one-file-system "$new"
mkdir -p "$new/etc/dpkg/dpkg.cfg.d"
printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/'{doc,locale,man}'/*' >"$new/etc/dpkg/dpkg.cfg.d/quick"
# shellcheck source=/dev/null
release=$(. /etc/os-release && echo "$VERSION_CODENAME")
unshare --mount --pid --fork --uts --ipc debootstrap --variant=minbase "$release" "$new" >/dev/null

chroot "$new" apt-get update -qq
chroot "$new" apt-get install -qq --yes --no-install-recommends --download-only "${packages[@]}"

# The packages' scripts start no service, and can reach neither the network nor the kernel's settings.
printf '#!/bin/sh\nexit 101\n' >"$new/usr/sbin/policy-rc.d"
chmod +x "$new/usr/sbin/policy-rc.d"
DEBIAN_FRONTEND=noninteractive LC_ALL=C unshare --mount --pid --fork --uts --ipc --net \
  setpriv --bounding-set=-sys_module,-audit_control,-sys_time chroot "$new" sh -euc '
    mount -t proc -o ro proc /proc
    apt-get install -qq --yes --no-install-recommends -o Dpkg::Use-Pty=0 "$@" >/dev/null
    systemctl --quiet disable auditd
    apt-get clean' sh "${packages[@]}"

# A root has no network, so it lists no source of packages.
rm -rf "$new/usr/sbin/policy-rc.d" "$new"/var/lib/apt/lists/*_*
: >"$new/etc/apt/sources.list"
: >"$new/etc/resolv.conf"
echo throwaway >"$new/etc/hostname"
printf '127.0.0.1 localhost throwaway\n::1 localhost\n' >"$new/etc/hosts"
rm -rf --one-file-system "$root"
mv "$new" "$root"
