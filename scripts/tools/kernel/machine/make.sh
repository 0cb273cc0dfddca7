# shellcheck shell=bash
# Makes a machine: a disk that GRUB boots, and the memory of that disk's booted system, from which tests resume.
# Uses: kernel/qemu.sh kernel/tree.sh kernel/machine/emulate.sh kernel/machine/runner.sh
# shellcheck source=scripts/tools/lib/debian.sh
. "$RECIPES/lib/debian.sh"

# Each of these saves time under emulation. With `norandmaps`, the emulator translates a library once, and not again
# for each process that loads it elsewhere.
quick_arguments='quiet mitigations=off init_on_alloc=0 cryptomgr.notests tsc=reliable no_timer_check norandmaps'

# set_up_system TREE
set_up_system() {
  echo '/dev/vda1 / ext4 defaults 0 0' >"$1/etc/fstab"
  install "$RECIPES/kernel/machine/runner.sh" "$1/usr/local/sbin/runner"
  printf '%s\n' '[Unit]' After=multi-user.target '[Service]' RuntimeDirectory=runner \
    'ExecStart=setarch --addr-no-randomize /usr/local/sbin/runner' '[Install]' WantedBy=multi-user.target \
    >"$1/etc/systemd/system/runner.service"
  in_tree "$1" systemctl --quiet enable runner auditd
  in_tree "$1" systemctl --quiet disable nfs-{server,blkmap}.service nfs-client.target rpcbind.{service,socket}
  in_tree "$1" systemctl --quiet mask getty.target systemd-{pstore,binfmt}.service e2scrub_reap.service \
    modprobe@{drm,efi_pstore,configfs,fuse,dm_mod}.service \
    {dev-hugepages,sys-fs-fuse-connections,sys-kernel-{config,debug,tracing}}.mount \
    {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim,logrotate,systemd-tmpfiles-clean}.timer
  ln -s multi-user.target "$1/lib/systemd/system/default.target" --force
  # Drivers of emulated devices that no test uses.
  printf 'blacklist %s\n' ata_generic ata_piix button evdev floppy i2c_piix4 joydev pcspkr psmouse qemu_fw_cfg \
    serio_raw >"$1/lib/modprobe.d/emulator.conf"
}

# set_up_grub TREE ARGUMENTS: `update-grub` in the guest gives the same arguments.
set_up_grub() {
  local arguments="console=ttyS0 $quick_arguments $2"
  mkdir -p "$1/boot/grub"
  cp -r "$1/usr/lib/grub/i386-pc" "$1/boot/grub/"
  printf '%s\n' GRUB_TIMEOUT=0 GRUB_TERMINAL=console GRUB_DISABLE_RECOVERY=true "GRUB_CMDLINE_LINUX=\"$arguments\"" \
    >"$1/etc/default/grub"
  printf '%s\n' "linux /vmlinuz root=/dev/vda1 ro $arguments" 'initrd /initrd.img' boot >"$1/boot/grub/grub.cfg"
  in_tree "$1" grub-mkimage --format=i386-pc --prefix='(hd0,msdos1)/boot/grub' --output=/boot/grub/i386-pc/core.img \
    biosdisk part_msdos ext2 normal linux
}

# write_disk TREE DISK: needs no loop device.
write_disk() {
  truncate --size=4G "$2"
  echo 'start=1MiB, bootable' | sfdisk --quiet --no-reread --no-tell-kernel "$2"
  mkfs.ext4 -q -F -E offset=1048576,lazy_itable_init=0,lazy_journal_init=0 -d "$1" "$2" 4095M
  dd status=none conv=notrunc if="$1/boot/grub/i386-pc/boot.img" of="$2" bs=440 count=1
  dd status=none conv=notrunc if="$1/boot/grub/i386-pc/core.img" of="$2" bs=512 seek=1
}

# boot_and_save MACHINE
boot_and_save() {
  local scratch=$1/scratch emulator
  mkdir "$scratch"
  mkfifo "$scratch/monitor.in"
  : >"$scratch/monitor.out"
  install "$RECIPES/kernel/machine/emulate.sh" "$1/emulate"
  coproc { exec "$1/emulate" "$scratch" -monitor "pipe:$scratch/monitor"; }
  emulator=$COPROC_PID
  if ! read -r -t 900 _ <&"${COPROC[0]}"; then
    echo "the machine did not boot; see $scratch/console" >&2
    return 1
  fi
  printf '%s\n' 'migrate_set_parameter max-bandwidth 100G' "migrate \"exec:cat >'$1/memory'\"" quit \
    >"$scratch/monitor.in"
  wait "$emulator"
  test -s "$1/memory"
  rm -r "$scratch"
}

# make_machine NAME KERNEL_ARGUMENTS [COMMAND...]: COMMAND is the last thing to run in the machine's files.
make_machine() {
  local machine=$DSCC_TOOLS/kernel/$1
  local tree=$machine.new/tree
  rm -rf --one-file-system "$machine.new"
  mkdir "$machine.new"
  cp -a "$DSCC_TOOLS/kernel/tree" "$tree"
  set_up_system "$tree"
  set_up_grub "$tree" "$2"
  if [ $# -gt 2 ]; then in_tree "$tree" "${@:3}"; fi
  write_disk "$tree" "$machine.new/disk"
  rm -rf --one-file-system "$tree"
  boot_and_save "$machine.new"
  put_in_place "$machine"
}
