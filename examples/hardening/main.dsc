// How to use the cis-linux library, tune it, and add rules of your own. Start with `dscc test`.

import library "cis-linux" as cis
import "extras.dsc" as extras

/// The benchmark's level.
param level: int(1..2) = 1
/// The risky rules that may change a machine. The others only audit. enforced.yml names those of level 1.
param enforce: list<cis.Risk> = []
/// The software that the machines are meant to have, such as "web".
param needed: list<cis.Software> = []
/// What `grub-mkpasswd-pbkdf2` prints for the boot loader's password.
param boot_password_hash: string?

/// The CIS benchmark for Linux servers, and a few rules more.
configuration Hardening {
  platform = "linux"
  version  = "2.0.0"

  /// Shown before anyone logs in.
  policy param warning: string = "Authorised use only. Activity may be monitored and reported."
  /// The fewest characters in a new password.
  policy param min_password_length: int(8..64) = 14
  /// The most days that a password may be kept.
  policy param max_password_days: int(30..730) = 365
  /// What the firewall lets in besides SSH, such as "443/tcp".
  policy param open_ports: list<string> = []
  /// The machines on which people may plug in USB disks.
  policy param usb_machines: list<string> = []

  // Your own rules come first, so that the library's record of the system's files includes their changes.
  extras.Rules site {}

  cis.Server server {
    level               = level
    enforce             = enforce
    needed              = needed
    open_ports          = open_ports
    time_servers        = [for number in range(0, 4): "${number}.debian.pool.ntp.org"]
    warning             = warning
    boot_password_hash  = boot_password_hash
    min_password_length = min_password_length
    max_password_days   = max_password_days
  }

  // To depart from a rule, waive it and say why.
  waive server.kernel.usb_storage { when = fact.hostname in usb_machines, reason = "Instruments deliver data on disks" }
}
