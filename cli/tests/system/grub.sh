# shellcheck shell=bash
# Gives a root a GRUB menu. A root has no disk, so only the programs that look at one are stand-ins.
# shellcheck disable=SC2016
mkdir -p /boot/grub /etc/default/grub.d; touch /boot/{vmlinuz,initrd.img}-6.1
rm -f /etc/grub.d/{05,2,3,4}* /etc/default/grub.d/*
printf '#!/bin/sh\ncase "$*" in *=device*) echo /dev/vda1;; *=fs) echo ext2;; esac\n' >/usr/sbin/grub-probe
printf '#!/bin/sh\necho "$1"\n' >/usr/bin/grub-mkrelpath
printf 'GRUB_TERMINAL=console\nGRUB_CMDLINE_LINUX_DEFAULT="quiet"\nGRUB_CMDLINE_LINUX=""\n' >/etc/default/grub
update-grub 2>/dev/null
