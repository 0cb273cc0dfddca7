# shellcheck shell=bash
# Makes a virtual machine of a server's files.
# Uses: kernel/machine/make.sh cis/server/people.sh
# shellcheck source=scripts/tools/kernel/machine/make.sh
. "$RECIPES/kernel/machine/make.sh"

# spare_the_emulator TREE: installing AIDE, and having it read all programs, would take longer than all the rest.
spare_the_emulator() {
  in_tree "$1" apt-get install -qq --yes --no-install-recommends -o Dpkg::Use-Pty=0 aide aide-common >/dev/null
  printf '!/%s\n' boot srv usr >"$1/etc/aide/aide.conf.d/00_emulator"
}

# make_server VERSION: it lies beside the other machines, where the emulator is.
make_server() {
  local machine=$DSCC_TOOLS/kernel/server-$1
  local tree=$machine.new/tree
  rm -rf --one-file-system "$machine.new"
  mkdir "$machine.new"
  cp -a "$DSCC_TOOLS/cis/tree-$1" "$tree"
  set_up_system "$tree"
  # As their packages leave them.
  in_tree "$tree" systemctl --quiet enable apparmor nfs-server rpcbind.{service,socket}
  spare_the_emulator "$tree"
  in_tree "$tree" bash <"$RECIPES/cis/server/people.sh"
  set_up_grub "$tree" ''
  write_disk "$tree" "$machine.new/disk"
  rm -rf --one-file-system "$tree"
  boot_and_save "$machine.new"
  put_in_place "$machine"
}
