# shellcheck shell=bash
# Makes the Debian systems that throwaway roots and virtual machines start from.

# in_tree TREE COMMAND...: what runs there can reach neither the network nor the kernel's settings.
in_tree() {
  DEBIAN_FRONTEND=noninteractive LC_ALL=C unshare --mount --pid --fork --uts --ipc --net \
    setpriv --bounding-set=-sys_module,-audit_control,-sys_time chroot "$1" \
    sh -euc 'mount -t proc -o ro proc /proc; exec "$@"' sh "${@:2}"
}

# add_packages TREE PACKAGE...: starts no service. The tree will have no network, so it keeps no source of packages.
add_packages() {
  local tree=$1 release
  shift
  release=$(sed -n 's/^VERSION_CODENAME=//p' "$tree/etc/os-release")
  echo "deb http://deb.debian.org/debian $release main" >"$tree/etc/apt/sources.list"
  cp /etc/resolv.conf /etc/hosts "$tree/etc/"
  chroot "$tree" apt-get update -qq
  chroot "$tree" apt-get install -qq --yes --no-install-recommends --download-only "$@"

  printf '#!/bin/sh\nexit 101\n' >"$tree/usr/sbin/policy-rc.d"
  chmod +x "$tree/usr/sbin/policy-rc.d"
  in_tree "$tree" apt-get install -qq --yes --no-install-recommends -o Dpkg::Use-Pty=0 "$@" >/dev/null
  in_tree "$tree" apt-get clean

  rm -rf "$tree/usr/sbin/policy-rc.d" "$tree"/var/lib/apt/lists/*_*
  : >"$tree/etc/apt/sources.list"
  : >"$tree/etc/resolv.conf"
  printf '127.0.0.1 localhost throwaway\n::1 localhost\n' >"$tree/etc/hosts"
}

# make_tree TREE RELEASE PACKAGE...
make_tree() {
  local tree=$1 release=$2
  shift 2
  from_debian debootstrap
  rm -rf --one-file-system "$tree"
  mkdir -p "$tree/etc/dpkg/dpkg.cfg.d"
  printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/'{doc,locale,man}'/*' >"$tree/etc/dpkg/dpkg.cfg.d/quick"
  unshare --mount --pid --fork --uts --ipc debootstrap --variant=minbase "$release" "$tree" >/dev/null
  add_packages "$tree" "$@"
  echo throwaway >"$tree/etc/hostname"
}

# put_in_place FOLDER: replaces it with FOLDER.new, so that no test finds one that is half made.
put_in_place() {
  rm -rf --one-file-system "$1"
  mv "$1.new" "$1"
}
