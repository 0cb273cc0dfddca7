// The CIS server benchmarks for Debian, Ubuntu and the Red Hat family. Audit with `Server` before you apply it.
// docs/baselines.md says which rules only audit, and what was tested. Nobody has certified this library.

import "machine.dsc" as machine
import "risks.dsc" as risks
import "rules/accounts.dsc" as account_rules
import "rules/auditing.dsc" as auditing_rules
import "rules/banners.dsc" as banner_rules
import "rules/boot.dsc" as boot_rules
import "rules/confinement.dsc" as confinement_rules
import "rules/desktop.dsc" as desktop_rules
import "rules/files.dsc" as file_rules
import "rules/firewall.dsc" as firewall_rules
import "rules/homes.dsc" as home_rules
import "rules/integrity.dsc" as integrity_rules
import "rules/jobs.dsc" as job_rules
import "rules/kernel.dsc" as kernel_rules
import "rules/log_files.dsc" as log_file_rules
import "rules/logging.dsc" as logging_rules
import "rules/mounts.dsc" as mount_rules
import "rules/network.dsc" as network_rules
import "rules/packaging.dsc" as packaging_rules
import "rules/pam.dsc" as pam_rules
import "rules/passwords.dsc" as password_rules
import "rules/shells.dsc" as shell_rules
import "rules/software.dsc" as software_rules
import "rules/sshd.dsc" as sshd_rules
import "rules/sudo.dsc" as sudo_rules
import "rules/time.dsc" as time_rules

/// A group of rules that only audit, unless `enforce` names it.
type Risk = risks.Risk

/// Software that a server should be without, unless `needed` names it.
type Software = software_rules.Software

/// Every `Risk`, for machines on which you have tried them all.
let all_risks: list<Risk> = keys(risks.reasons)

/// The rules of the CIS benchmarks for a server.
component Server {
  /// Level 2 adds auditing, separate filesystems and stricter limits.
  level: int(1..2) = 1
  /// The risky rules that may change a machine. The others only audit.
  enforce: list<Risk> = []
  /// The software that these machines are meant to have.
  needed: list<Software> = []
  /// Software that must stay installed for another package's sake. Its services are masked instead.
  masked: list<software_rules.Maskable> = []
  /// Whether the machines pass packets on, as routers and container hosts do.
  router: bool = false
  /// Which firewall runs. By default that is ufw, or firewalld in the Red Hat family.
  firewall_backend: firewall_rules.Backend = machine.is_debian ? "ufw" : "firewalld"
  /// What the firewall lets in besides SSH, such as "443/tcp" or "5432/tcp from 10.0.0.0/8".
  open_ports: list<string> = []
  /// What keeps the time. By default that is timesyncd where it is installed and chrony is not, and otherwise chrony.
  time_daemon: time_rules.Daemon = time_rules.installed
  /// The time servers. By default each machine keeps its own.
  time_servers: list<string> = []
  /// What keeps the logs.
  logger: "rsyslog" | "journald" = "rsyslog"
  /// The machine that gets a copy of the logs: "HOST:PORT" for rsyslog, or a URL for journald.
  log_server: string?
  /// Shown before anyone logs in.
  warning: string = "Authorised use only. Activity may be monitored and reported."
  /// Shown after a login.
  message_of_the_day: string = warning
  /// Patterns for the only users who may log in over SSH.
  ssh_users: list<string> = []
  /// Patterns for the only groups that may log in over SSH.
  ssh_groups: list<string> = []
  /// What `grub-mkpasswd-pbkdf2` prints. Without it, the boot loader's password is only audited.
  boot_password_hash: string?
  /// The fewest characters in a new password.
  min_password_length: int(8..128) = 14
  /// The most days that a password may be kept.
  max_password_days: int(8..9999) = 365
  /// How many old passwords cannot be used again.
  remembered_passwords: int(1..400) = 24
  /// The most failed logins before an account is locked out.
  lockout_attempts: int(1..100) = 4
  /// The fewest seconds that a lockout lasts.
  lockout_seconds: int(1..604800) = 900
  /// The most seconds before an idle shell ends.
  idle_seconds: int(1..86400) = 900
  /// Folders in which files may be open to all or have no owner, such as those that containers share.
  unchecked_folders: list<path> = []

  /// The library knows this distribution
  Check supported {
    assert  = machine.is_supported
    message = "It is Debian 12, Ubuntu 22.04, a system like Red Hat 8, or something later"
  }

  // Packages bring accounts and files, so the rules that install come before those about accounts and files.
  packaging_rules.Rules packaging { level = level, enforce = enforce, depends_on = [supported] }
  software_rules.Rules software {
    level      = level
    enforce    = enforce
    needed     = needed
    masked     = masked
    depends_on = [supported]
  }
  integrity_rules.Checker integrity { level = level, depends_on = [supported] }
  job_rules.Rules jobs { depends_on = [supported] }
  logging_rules.Rules logging { logger = logger, server = log_server, needed = needed, depends_on = [supported] }
  sudo_rules.Rules sudo { level = level, depends_on = [supported] }
  pam_rules.Rules pam { remembered = remembered_passwords, depends_on = [supported] }
  firewall_rules.Rules firewall {
    enforce    = enforce
    backend    = firewall_backend
    open_ports = open_ports
    router     = router
    depends_on = [supported]
  }

  // A container has its host's clock, kernel and security module.
  if !machine.is_container {
    time_rules.Rules time { daemon = time_daemon, servers = time_servers, depends_on = [supported] }
    confinement_rules.Rules confinement { level = level, enforce = enforce, depends_on = [supported] }
    if level == 2 {
      auditing_rules.Rules auditing { enforce = enforce, depends_on = [supported] }
    }
  }

  boot_rules.Rules boot {
    level         = level
    enforce       = enforce
    password_hash = boot_password_hash
    depends_on    = [supported]
  }
  kernel_rules.Rules kernel { level = level, enforce = enforce, depends_on = [supported] }
  network_rules.Rules network { enforce = enforce, router = router, depends_on = [supported] }
  mount_rules.Rules mounts { level = level, enforce = enforce, depends_on = [supported] }
  banner_rules.Rules banners { warning = warning, message = message_of_the_day, depends_on = [supported] }
  sshd_rules.Rules sshd {
    level      = level
    enforce    = enforce
    users      = ssh_users
    groups     = ssh_groups
    depends_on = [supported]
  }
  password_rules.Rules passwords {
    level           = level
    enforce         = enforce
    min_length      = min_password_length
    max_days        = max_password_days
    attempts        = lockout_attempts
    lockout_seconds = lockout_seconds
    depends_on      = [supported]
  }
  account_rules.Rules accounts { level = level, enforce = enforce, depends_on = [supported] }
  shell_rules.Rules shells { idle_seconds = idle_seconds, depends_on = [supported] }
  home_rules.Rules homes { enforce = enforce, depends_on = [supported] }

  if "gdm" in fact.packages || "gdm3" in fact.packages {
    desktop_rules.Rules desktop { warning = warning, idle_seconds = idle_seconds, depends_on = [supported] }
  }

  file_rules.Rules files { unchecked = unchecked_folders, depends_on = [supported] }

  // It comes this late so that it records the machine as the other rules leave it.
  integrity_rules.Database integrity_database { depends_on = [supported, integrity.installed] }
  log_file_rules.Rules log_files { enforce = enforce, depends_on = [supported] }
}
