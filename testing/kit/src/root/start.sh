#!/usr/bin/env bash
# start.sh BASE SCRATCH idle|boot FOLDER...
# Keeps a throwaway root alive until standard input closes, and prints the id of its first process.
# Each FOLDER appears in it, read-only, at the same path. DROPPED lists the capabilities that it lacks.
set -euo pipefail
base=$1 scratch=$2 mode=$3
shift 3

make_devices() {
  mount -t tmpfs -o nosuid,mode=755 tmpfs dev
  cp -a /dev/{null,zero,full,random,urandom,tty} dev/
  mkdir dev/pts dev/shm
  mount -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
  mount -t tmpfs -o nosuid,nodev tmpfs dev/shm
  ln -s pts/ptmx dev/ptmx
  ln -s /proc/self/fd dev/fd
  ln -s fd/0 dev/stdin
  ln -s fd/1 dev/stdout
  ln -s fd/2 dev/stderr
}

# Only the settings that belong to the root's own namespaces stay writable.
make_kernel_files() {
  mount -t proc -o nosuid,nodev,noexec proc proc
  for private in proc/sys/{net,kernel/hostname,kernel/domainname,kernel/shmmni,kernel/msgmax,kernel/sem}; do
    if [ -e "$private" ]; then mount --bind "$private" "$private"; fi
  done
  for shared in proc/{sys,sysrq-trigger,irq,bus,fs,acpi}; do
    if [ -e "$shared" ]; then
      mount --rbind "$shared" "$shared"
      mount -o remount,bind,ro "$shared"
    fi
  done
  mount -t sysfs -o ro,nosuid,nodev,noexec sysfs sys
}

prepare_boot() {
  mount -t cgroup2 cgroup2 sys/fs/cgroup
  mkdir -p run/systemd/system
  ln -s /dev/null run/systemd/system/console-getty.service
  for unit in systemd-{sysctl,binfmt,modules-load,pstore,random-seed,remount-fs}.service modprobe@.service \
    systemd-journald-audit.socket getty.target proc-sys-fs-binfmt_misc.{automount,mount} \
    {dev-hugepages,sys-fs-fuse-connections,sys-kernel-{config,debug,tracing}}.mount \
    {apt-daily,apt-daily-upgrade,dpkg-db-backup,e2scrub_all,fstrim,logrotate}.timer e2scrub_reap.service; do
    cp -P run/systemd/system/console-getty.service "run/systemd/system/$unit"
  done
  # Debian 13 mounts a new /tmp, which would hide the folders that are shared there.
  for folder; do
    case $folder in /tmp/*) ln -sf /dev/null run/systemd/system/tmp.mount ;; esac
  done
}

# Runs as process 1 of the new namespaces.
become_root() {
  read -r outer_id _ </proc/self/stat
  mount -t tmpfs tmpfs "$scratch"
  cd "$scratch"
  mkdir upper work root empty
  mount -t overlay -o "lowerdir=$base,upperdir=upper,workdir=work,redirect_dir=on" overlay root
  # Overlays, not binds: remounting a bind would reach this machine's own filesystem.
  for folder; do
    mkdir -p "root$folder"
    mount -t overlay -o "ro,nosuid,nodev,lowerdir=$folder:empty" shared "root$folder"
  done
  cd root
  make_devices
  make_kernel_files
  mount -t tmpfs -o nosuid,nodev,mode=755 tmpfs run
  mkdir -m 755 run/sshd
  mkdir -m 1777 run/lock
  : >.throwaway-root
  if [ "$mode" = boot ]; then prepare_boot "$@"; fi
  pivot_root . mnt
  hash -r
  umount --lazy /mnt
  hostname throwaway
  ip link set lo up
  echo "$outer_id"
  # A shell that waits also reaps the orphans.
  local init=(bash -c 'sleep infinity & wait')
  if [ "$mode" = boot ]; then init=(/lib/systemd/systemd --unit=multi-user.target); fi
  exec setpriv --bounding-set="$DROPPED" env -i container=other "${init[@]}" >/dev/null 2>&1
}

if [ $$ = 1 ]; then become_root "$@" 2>&3 3>&-; fi

# systemd gets a control group of its own, and takes it for the top one.
group=
if [ "$mode" = boot ]; then
  group=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)
  group=$(mktemp -d "$group/dscc-test-XXXXXX")
fi
(
  if [ "$group" ]; then echo 0 >"$group/cgroup.procs"; fi
  # Some versions of unshare complain when their child is killed.
  exec 3>&2 2>/dev/null
  exec unshare --mount --pid --net --uts --ipc --cgroup --kill-child bash "$0" "$base" "$scratch" "$mode" "$@"
) </dev/null &
keeper=$!
exec >&-

stop() {
  # The end of process 1 ends all the others, and the keeper waits for that.
  local first
  first=$(cat "/proc/$keeper/task/$keeper/children") || true
  kill -KILL "$((${first:-$keeper}))" || true
  wait "$keeper" || true
  if [ "$group" ]; then find "$group" -depth -type d -delete; fi
} 2>/dev/null
trap stop EXIT
read -r _ || true
