#!/usr/bin/env bash
# emulate.sh SCRATCH [OPTION...]
# Becomes the emulator of the machine in this script's folder. A saved machine resumes only on the same hardware, so
# each keeps its own copy of this script. Standard input and output lead to the runner in the guest. SCRATCH gets
# `console`, and `parcel`, a disk on which files are handed in. There is no network device.
set -euo pipefail
machine=$(dirname "$0") scratch=$1
shift
qemu=$machine/../qemu
truncate --size=1G "$scratch/parcel"
export QEMU_MODULE_DIR=$qemu/usr/lib/x86_64-linux-gnu/qemu TMPDIR=$scratch
# The processor is emulated, since CI has no KVM to count on, and the plainest one is the quickest.
exec setpriv --pdeathsig KILL "$qemu/usr/bin/qemu-system-x86_64" \
  -L "$qemu/usr/share/qemu" -L "$qemu/usr/share/seabios" -nodefaults -no-user-config -nic none -display none \
  -machine pc,smm=off,vmport=off -accel tcg,tb-size=512 -cpu qemu64 -m 1536 -serial "file:$scratch/console" \
  -drive "file=$machine/disk,format=raw,if=virtio,cache=unsafe" \
  -drive "file=$scratch/parcel,format=raw,if=virtio,readonly=on,snapshot=off" \
  -device virtio-rng-pci -device virtio-serial-pci,max_ports=2 \
  -chardev stdio,id=runner,signal=off -device virtserialport,chardev=runner,name=runner "$@"
