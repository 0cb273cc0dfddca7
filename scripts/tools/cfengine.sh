# shellcheck shell=bash
# The benchmark's peer. It is only unpacked, so that no daemon starts.
from_debian iproute2 libeatmydata1 liblmdb0 libpcre3 libvirt0 libxml2 libyaml-0-2
folder=$DSCC_TOOLS/cfengine
rm -rf "$folder"
mkdir -p "$folder"
cd "$folder" || exit
apt-get download -qq -o APT::Sandbox::User=root cfengine3 libpromises3
for package in *.deb; do dpkg -x "$package" .; done
link "$(find "$folder" -type f -name cf-agent)"
