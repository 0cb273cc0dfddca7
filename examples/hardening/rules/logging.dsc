/// What is recorded, and how it is kept.
component Logging {
  /// The system logger, log rotation and the audit daemon are installed
  Package tools { names = ["logrotate", "rsyslog", fact.os.family == "debian" ? "auditd" : "audit"] }

  /// Ordinary users cannot read new log files
  Setting log_mode {
    path       = "/etc/rsyslog.conf"
    format     = "space"
    key        = "$FileCreateMode"
    value      = "0640"
    accept     = actual == "0600"
    depends_on = [tools]
  }

  /// The system logger takes no messages from the network
  Line no_remote_logs {
    path       = "/etc/rsyslog.conf"
    match      = '^\s*(input\(type="im(tcp|udp)"|\$(InputTCP|UDP)ServerRun)'
    state      = "absent"
    depends_on = [tools]
  }

  /// The system logger runs
  Service syslog { name = "rsyslog", running = true, enabled = true, restart_on = [log_mode, no_remote_logs] }

  /// The journal survives a reboot
  Setting journal_kept {
    path    = "/etc/systemd/journald.conf"
    format  = "ini"
    section = "Journal"
    key     = "Storage"
    value   = "persistent"
  }

  /// Large journal entries are compressed
  Setting journal_compressed {
    path    = "/etc/systemd/journald.conf"
    format  = "ini"
    section = "Journal"
    key     = "Compress"
    value   = "yes"
  }

  /// The journal runs with its current settings
  Service journal {
    name       = "systemd-journald"
    running    = true
    restart_on = [journal_kept, journal_compressed]
  }

  /// Audit logs hold at least 32 MB each
  Setting audit_size {
    path       = "/etc/audit/auditd.conf"
    format     = "ini"
    key        = "max_log_file"
    value      = 32
    accept     = int(actual) >= 32
    depends_on = [tools]
  }

  /// A warning is logged when space for audit logs runs low
  Setting audit_space {
    path       = "/etc/audit/auditd.conf"
    format     = "ini"
    key        = "space_left_action"
    value      = "SYSLOG"
    accept     = lower(actual) in ["syslog", "email", "single", "halt"]
    depends_on = [tools]
  }

  /// The audit daemon starts at boot
  Service audit_at_boot { name = "auditd", enabled = true, depends_on = [tools] }

  /// The audit daemon runs
  Service audit_running { name = "auditd", running = true, reload_on = [audit_size, audit_space] }

  /// Changes to accounts are audited
  AuditRules audit_accounts {
    name       = "50-accounts"
    rules      = [
      "-w /etc/passwd -p wa -k accounts",
      "-w /etc/shadow -p wa -k accounts",
      "-w /etc/group -p wa -k accounts",
      "-w /etc/gshadow -p wa -k accounts",
    ]
    depends_on = [tools]
  }

  /// Changes to who may use sudo are audited
  AuditRules audit_sudo {
    name       = "50-sudo"
    rules      = [
      "-w /etc/sudoers -p wa -k sudo",
      "-w /etc/sudoers.d -p wa -k sudo",
    ]
    depends_on = [tools]
  }

  /// Changes to the clock are audited
  AuditRules audit_clock {
    name       = "50-clock"
    rules      = [
      "-a always,exit -F arch=b64 -S adjtimex,settimeofday,clock_settime -k clock",
      "-w /etc/localtime -p wa -k clock",
    ]
    depends_on = [tools]
  }

  /// Loading and unloading kernel modules is audited
  AuditRules audit_modules {
    name       = "50-modules"
    rules      = [
      "-a always,exit -F arch=b64 -S init_module,finit_module,delete_module -k modules",
    ]
    depends_on = [tools]
  }
}
