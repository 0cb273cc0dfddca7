# shellcheck shell=bash
# The virtual machine in which SELinux runs, in permissive mode.
# Uses: kernel/machine/make.sh
# shellcheck source=scripts/tools/kernel/machine/make.sh
. "$RECIPES/kernel/machine/make.sh"
# The files get their labels here, which takes seconds. In the emulator it would take minutes.
make_machine selinux security=selinux sh -euc '
  rm -f /.autorelabel
  setfiles -m -F -e /proc /etc/selinux/default/contexts/files/file_contexts /'
