/// Who can read and change the files that matter.
component Files {
  /// Only root can change the list of users
  Permissions passwd { path = "/etc/passwd", max_mode = "0644", owner = "root", group = "root" }

  /// Only root can change the backup of the list of users
  Permissions passwd_backup {
    path       = "/etc/passwd-"
    max_mode   = "0644"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can change the list of groups
  Permissions group { path = "/etc/group", max_mode = "0644", owner = "root", group = "root" }

  /// Only root can change the backup of the list of groups
  Permissions group_backup {
    path       = "/etc/group-"
    max_mode   = "0644"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Ordinary users cannot read password hashes
  Permissions shadow {
    path        = "/etc/shadow"
    max_mode    = "0640"
    owner       = "root"
    group       = "root"
    also_groups = ["shadow"]
  }

  /// Ordinary users cannot read the backup of password hashes
  Permissions shadow_backup {
    path        = "/etc/shadow-"
    max_mode    = "0640"
    owner       = "root"
    group       = "root"
    also_groups = ["shadow"]
    if_missing  = "pass"
  }

  /// Ordinary users cannot read group passwords
  Permissions gshadow {
    path        = "/etc/gshadow"
    max_mode    = "0640"
    owner       = "root"
    group       = "root"
    also_groups = ["shadow"]
    if_missing  = "pass"
  }

  /// Ordinary users cannot read the backup of group passwords
  Permissions gshadow_backup {
    path        = "/etc/gshadow-"
    max_mode    = "0640"
    owner       = "root"
    group       = "root"
    also_groups = ["shadow"]
    if_missing  = "pass"
  }

  /// Only root can read old password hashes
  Permissions old_passwords {
    path       = "/etc/security/opasswd"
    max_mode   = "0600"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can change the list of login shells
  Permissions shells { path = "/etc/shells", max_mode = "0644", owner = "root", group = "root" }

  /// Only root can read who may use sudo
  Permissions sudoers {
    path       = "/etc/sudoers"
    max_mode   = "0440"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can change how users are authenticated
  Permissions pam { path = "/etc/pam.d/*", max_mode = "0644", owner = "root", group = "root" }

  /// Ordinary users cannot read the SSH server's private keys
  Permissions host_keys {
    path        = "/etc/ssh/ssh_host_*_key"
    max_mode    = "0640"
    owner       = "root"
    group       = "root"
    also_groups = ["ssh_keys"]
    if_missing  = "pass"
  }

  /// Only root can change the SSH server's public keys
  Permissions public_host_keys {
    path       = "/etc/ssh/ssh_host_*_key.pub"
    max_mode   = "0644"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can read or change the system crontab
  Permissions crontab {
    path       = "/etc/crontab"
    max_mode   = "0600"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can see or change the hourly jobs
  Permissions cron_hourly {
    path       = "/etc/cron.hourly"
    max_mode   = "0700"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can see or change the daily jobs
  Permissions cron_daily {
    path       = "/etc/cron.daily"
    max_mode   = "0700"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can see or change the weekly jobs
  Permissions cron_weekly {
    path       = "/etc/cron.weekly"
    max_mode   = "0700"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can see or change the monthly jobs
  Permissions cron_monthly {
    path       = "/etc/cron.monthly"
    max_mode   = "0700"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can see or change the packages' scheduled jobs
  Permissions cron_d {
    path       = "/etc/cron.d"
    max_mode   = "0700"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can read or change the boot loader's settings
  Permissions boot_loader {
    path       = "/boot/grub*/grub.cfg"
    max_mode   = "0600"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can change which hosts are allowed or denied
  Permissions host_access {
    path       = "/etc/hosts.[ad]*"
    max_mode   = "0644"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Only root can change the message of the day
  Permissions motd {
    path       = "/etc/motd"
    max_mode   = "0644"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Ordinary users cannot read the system logger's settings
  Permissions syslog {
    path       = "/etc/rsyslog.conf"
    max_mode   = "0640"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
  }

  /// Ordinary users cannot read the audit settings
  Permissions audit {
    path       = "/etc/audit"
    max_mode   = "0640"
    owner      = "root"
    group      = "root"
    kind       = "file"
    recursive  = true
    if_missing = "pass"
  }

  /// Only root can enter root's home
  Permissions root_home { path = "/root", max_mode = "0700", owner = "root", group = "root" }

  /// Other users cannot enter a user's home
  Permissions homes { path = "/home/*", kind = "directory", max_mode = "2750", if_missing = "pass" }

  /// Only its owner can change a user's start-up file
  Permissions dot_files { path = "/home/*/.*", kind = "file", max_mode = "0755", if_missing = "pass" }

  /// Only its owner can read a .netrc file
  Permissions saved_passwords { path = "/home/*/.netrc", max_mode = "0600", if_missing = "pass" }

  /// Users cannot delete each other's files in /tmp
  Permissions tmp { path = "/tmp", mode = "1777", owner = "root" }
}
