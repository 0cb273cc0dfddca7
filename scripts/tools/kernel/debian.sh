# shellcheck shell=bash
# The virtual machine that most tests of the kernel use. SELinux is installed there, but does not run.
# Uses: kernel/machine/make.sh
# shellcheck source=scripts/tools/kernel/machine/make.sh
. "$RECIPES/kernel/machine/make.sh"
make_machine debian ''
