// Rules that the benchmark does not have. Your own can name the controls of your own standard.

component Rules {
  /// The debugging root shell cannot be started
  Service debug_shell { name = "debug-shell", masked = true, if_missing = "pass", controls = ["NIST CM-7"] }

  for file in ["passwd", "group"] {
    /// The account files take in no entries from NIS
    Line no_nis[file] { path = "/etc/${file}", match = '^\+', state = "absent", controls = ["NIST IA-2"] }
  }

  /// The console gives up after five failed logins
  Setting retries {
    path     = "/etc/login.defs"
    key      = "LOGIN_RETRIES"
    value    = 5
    accept   = int(actual) <= 5
    controls = ["NIST AC-7"]
  }

  /// A password that is typed in place of a user's name stays out of the log
  Setting unknown_names { path = "/etc/login.defs", key = "LOG_UNKFAIL_ENAB", value = "no", controls = ["NIST IA-5"] }

  /// Only root can read who may use sudo
  Permissions sudoers {
    path       = "/etc/sudoers"
    max_mode   = "0440"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
    controls   = ["NIST AC-6"]
  }

  /// Only root can change how users are authenticated
  Permissions pam { path = "/etc/pam.d/*", max_mode = "0644", owner = "root", group = "root", controls = ["NIST AC-6"] }

  /// Only root can change which hosts are allowed or denied
  Permissions host_access {
    path       = "/etc/hosts.[ad]*"
    max_mode   = "0644"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
    controls   = ["NIST AC-6"]
  }

  /// Only root can enter root's home
  Permissions root_home { path = "/root", max_mode = "0700", owner = "root", group = "root", controls = ["NIST AC-6"] }
}
