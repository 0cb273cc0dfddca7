# shellcheck shell=bash
# What the changes and proofs in this folder may call.

# add FILE LINE...: at the end of a file, which may be new.
add() {
  mkdir -p "${1%/*}"
  printf '%s\n' "${@:2}" >>"$1"
}

# An edit that sshd has not read would make each of its rules drift, whatever the edit says.
sshd_restart() { systemctl reset-failed ssh && systemctl restart ssh; }
sshd_first() { sed -i "1i\\$1" /etc/ssh/sshd_config && sshd_restart; }
sshd_last() { add /etc/ssh/sshd_config "$@" && sshd_restart; }

install_package() {
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$1"
}

# sshd_says PATTERN: a whole line of the settings that sshd would use when `dev` connects from 10.0.0.1.
sshd_says() { sshd -T -C user=dev,host=client,addr=10.0.0.1 | grep -xE "$1"; }

# systemd_says FILE NAME: the last assignment, in the order in which systemd reads the file and its drop-ins.
systemd_says() { systemd-analyze cat-config "systemd/$1" | sed -n "s/^$2=//p" | tail -n 1; }

# sysctl_at_boot NAME [DEFAULT]: what systemd sets a network setting to. A namespace keeps the live value as it is.
# It may also start from that value, so a setting that no file names needs the kernel's DEFAULT.
sysctl_at_boot() {
  # shellcheck disable=SC2016
  unshare --net sh -ec '[ -z "$1" ] || sysctl --quiet "$0=$1"
    /lib/systemd/systemd-sysctl --prefix=/net; sysctl --values "$0"' "$1" "${2:-}"
}
