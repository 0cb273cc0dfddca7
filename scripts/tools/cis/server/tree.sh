# shellcheck shell=bash
# Makes the files of a server that nobody has hardened, with OpenSCAP and a source of packages on its own disk.
# Uses: cis/content.sh
# shellcheck source=scripts/tools/lib/debian.sh
. "$RECIPES/lib/debian.sh"

boot_packages=(e2fsprogs grub-pc-bin grub2-common initramfs-tools linux-image-amd64 udev zstd)
# What Debian's installer leaves on a server, and a few things that administrators add and the benchmark frowns on.
usual_packages=(
  apparmor at bash-completion inetutils-telnet less nano netbase nfs-kernel-server nftables rsync systemd-timesyncd
  tzdata
)
judging_packages=(openscap-scanner sshpass)
# The roots have these for other tests. A new server has none of them.
unusual_packages='^(authselect|cracklib-runtime|createrepo-c|dnf|libpam-pwquality|rpm|snapd|zypper)$'
# What a baseline may install, and what the check installs to break its rules.
offered_packages=(
  aide aide-common apparmor-profiles apparmor-utils audispd-plugins chrony cracklib-runtime iptables libpam-pwquality
  systemd-journal-remote ufw
  autofs dnsmasq ldap-utils nginx rpcbind snmpd talk tftpd-hpa tnftp vsftpd xinetd
)

# offer_packages TREE PACKAGE...: makes /srv/packages the tree's only source, with these and all that they need.
offer_packages() {
  local tree=$1 release
  shift
  release=$(sed -n 's/^VERSION_CODENAME=//p' "$tree/etc/os-release")
  echo "deb http://deb.debian.org/debian $release main" >"$tree/etc/apt/sources.list"
  cp "$tree/etc/hosts" "$tree/etc/hosts.own"
  cp /etc/resolv.conf /etc/hosts "$tree/etc/"
  mkdir -p "$tree/srv/packages"
  chroot "$tree" apt-get update -qq
  chroot "$tree" apt-get install -qq --yes --no-install-recommends --download-only "$@"
  mv "$tree"/var/cache/apt/archives/*.deb "$tree/srv/packages/"
  chroot "$tree" sh -c 'cd /srv/packages && apt-get download -qq -o APT::Sandbox::User=root "$@"' sh "${usual_packages[@]}"
  mv "$tree/etc/hosts.own" "$tree/etc/hosts"
  : >"$tree/etc/resolv.conf"
  echo 'deb [trusted=yes] file:/srv/packages ./' >"$tree/etc/apt/sources.list"
  in_tree "$tree" sh -euc 'cd /srv/packages; apt-ftparchive packages . >Packages; apt-get update -qq; apt-get clean'
}

# make_server_tree VERSION ROOT
make_server_tree() {
  local tree=$DSCC_TOOLS/cis/tree-$1
  rm -rf --one-file-system "$tree.new"
  cp -a "$DSCC_TOOLS/$2" "$tree.new"
  in_tree "$tree.new" apt-get purge -qq --yes --autoremove -o Dpkg::Use-Pty=0 \
    "?and(?installed,?name(\"$unusual_packages\"))" >/dev/null

  # A small initramfs, with only the drivers that find the disk.
  mkdir -p "$tree.new"/etc/initramfs-tools/conf.d "$tree.new"/usr/share/initramfs-tools/modules.d
  cp {"$DSCC_TOOLS/kernel/tree","$tree.new"}/etc/initramfs-tools/conf.d/small
  cp {"$DSCC_TOOLS/kernel/tree","$tree.new"}/usr/share/initramfs-tools/modules.d/disk
  add_packages "$tree.new" "${boot_packages[@]}" "${usual_packages[@]}" "${judging_packages[@]}"
  offer_packages "$tree.new" "${offered_packages[@]}"
  install -D -m 644 "$DSCC_TOOLS/cis/content/ssg-debian$1-ds.xml" "$tree.new/usr/local/share/ssg-ds.xml"
  put_in_place "$tree"
}
