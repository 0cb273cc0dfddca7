# shellcheck shell=bash
from_conda rust-arm64 --no-deps 'rust=1.94' 'rust-std-x86_64-unknown-linux-gnu=1.94' \
  'rust-std-aarch64-unknown-linux-gnu=1.94'
from_debian gcc-aarch64-linux-gnu libc6-dev-arm64-cross
# Unpacked, not installed: the package would register itself with the kernel for foreign binaries.
cd "$DSCC_TOOLS/rust-arm64" || exit
apt-get download -qq -o APT::Sandbox::User=root qemu-user-static
dpkg-deb --fsys-tarfile qemu-user-static_*.deb | tar -x ./usr/bin/qemu-aarch64-static
rm qemu-user-static_*.deb
link "$PWD/usr/bin/qemu-aarch64-static"
