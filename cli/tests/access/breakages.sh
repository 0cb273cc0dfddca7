# shellcheck shell=bash
# What the lines of breakages.txt are written with.

# Puts a line first, where it wins.
ssh_first() { sed -i "1i $*" /etc/ssh/sshd_config; }

ssh_drop() { sed -i "/^$1 /d" /etc/ssh/sshd_config; }

# set_key FILE KEY LINE
set_key() { sed -i "s|^$2\b.*|$3|" "$1"; }

install_package() {
  local folder name
  for name; do
    folder=$(mktemp -d)
    mkdir "$folder/DEBIAN"
    printf 'Package: %s\nVersion: 99\nArchitecture: all\nMaintainer: none\nDescription: empty\n' "$name" >"$folder/DEBIAN/control"
    chmod 755 "$folder" "$folder/DEBIAN"
    dpkg-deb --build -Znone "$folder" "$folder.deb"
    dpkg --install "$folder.deb"
  done
}

# Makes a folder a mount of its own, with devices and setuid programs allowed.
separate() {
  echo "$1 $1 none bind 0 0" >>/etc/fstab
  mount --bind "$1" "$1"
}

disable_profile() { DEBIAN_FRONTEND=noninteractive pam-auth-update --disable "$1"; }

loosen() {
  local path
  for path; do
    mkdir -p "$(dirname "$path")"
    [ -e "$path" ] || touch "$path"
    chmod o+w "$path"
  done
}
