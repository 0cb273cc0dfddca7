# shellcheck shell=bash
# The emulator. It is only unpacked: installing it would remove a qemu-utils of another version.
folder=$DSCC_TOOLS/kernel/qemu
rm -rf "$folder"
mkdir -p "$folder"
cd "$folder" || exit
apt-get update -qq
apt-get download -qq -o APT::Sandbox::User=root qemu-system-{x86,common,data} seabios
mapfile -t libraries < <(dpkg-deb --field qemu-system-x86_*.deb Depends | grep -oE '\blib[a-z0-9.+-]+')
from_debian "${libraries[@]}" binutils e2fsprogs fdisk
for package in *.deb; do dpkg-deb --extract "$package" .; done
rm ./*.deb
