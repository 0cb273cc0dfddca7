# shellcheck shell=bash
# The files of the virtual machines: the Debian 12 root, with a kernel, a boot loader and the programs that need them.
# Uses: debian-root.sh
# shellcheck source=scripts/tools/lib/debian.sh
. "$RECIPES/lib/debian.sh"
packages=(
  checkpolicy e2fsprogs grub-pc-bin grub2-common initramfs-tools linux-image-amd64 nfs-kernel-server policycoreutils
  policycoreutils-python-utils selinux-basics selinux-policy-default udev ufw xfsprogs zstd
)
tree=$DSCC_TOOLS/kernel/tree
mkdir -p "$DSCC_TOOLS/kernel"
rm -rf --one-file-system "$tree.new"
cp -a "$DSCC_TOOLS/debian-root" "$tree.new"

# A small initramfs, with only the drivers that find the disk.
mkdir -p "$tree.new"/etc/initramfs-tools/conf.d "$tree.new"/usr/share/initramfs-tools/modules.d
printf '%s\n' MODULES=list COMPRESSLEVEL=1 RESUME=none FSTYPE=ext4 >"$tree.new/etc/initramfs-tools/conf.d/small"
printf '%s\n' virtio_pci virtio_blk ext4 crc32c_generic >"$tree.new/usr/share/initramfs-tools/modules.d/disk"
add_packages "$tree.new" "${packages[@]}"
put_in_place "$tree"
