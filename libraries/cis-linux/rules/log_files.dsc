// Who can read and change the logs.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

/// The logs that their programs keep more open, each with its widest mode.
let wider = {
  logins      = { pattern = "[bw]tmp*", mode = "0664" }
  last_logins = { pattern = "lastlog*", mode = "0664" }
  apt_history = { pattern = "apt/history.log*", mode = "0644" }
  apt_plans   = { pattern = "apt/eipp.log*", mode = "0644" }
  cloud_init  = { pattern = "cloud-init*.log*", mode = "0644" }
  azure_agent = { pattern = "waagent.log*", mode = "0644" }
  gdm         = { pattern = "gdm*/*", mode = "0660" }
  sssd        = { pattern = "sssd/*", mode = "0660" }
}

/// The groups that some logs may have instead of root.
let groups = {
  logins      = { pattern = "[bw]tmp*", group = "utmp" }
  last_logins = { pattern = "lastlog*", group = "utmp" }
  apt         = { pattern = "apt/*", group = "adm" }
  journal     = { pattern = "journal/*/*", group = "systemd-journal" }
}

component Rules {
  enforce: list<risks.Risk>

  /// Ordinary users cannot read the logs
  Permissions closed {
    path      = "/var/log"
    recursive = true
    kind      = "file"
    max_mode  = "0640"
    exclude   = [for it in values(wider): "/var/log/${it.pattern}"]
    controls  = cis.of("permissions_local_var_log")
  }

  for name, it in wider {
    /// Ordinary users cannot change a log that is more open
    Permissions open[name] {
      path       = "/var/log/${it.pattern}"
      kind       = "file"
      max_mode   = it.mode
      if_missing = "pass"
      controls   = cis.of("permissions_local_var_log")
    }
  }

  for name, it in groups {
    /// The records of logins, packages and the journal are root's
    Permissions records[name] {
      path        = "/var/log/${it.pattern}"
      kind        = "file"
      owner       = "root"
      group       = "root"
      also_groups = [it.group]
      if_missing  = "pass"
      controls    = cis.of("permissions_local_var_log")
    }
  }

  /// The other logs in /var/log itself are root's or the logger's
  Permissions system {
    path        = "/var/log/*"
    kind        = "file"
    exclude     = ["/var/log/[bw]tmp*", "/var/log/lastlog*"]
    owner       = "syslog" in [for user in fact.users: user.name] ? "syslog" : "root"
    also_owners = ["root"]
    group       = machine.is_debian ? "adm" : "root"
    also_groups = ["adm", "root"]
    if_missing  = "pass"
    audit_only  = risks.unless_enforced("ownership", enforce)
    controls    = cis.of("permissions_local_var_log")
  }

  /// The logs in its folders are root's or a service's
  Permissions services {
    path        = "/var/log/*/*"
    recursive   = true
    kind        = "file"
    owner       = "root"
    also_owners = [for user in fact.users if user.uid < fact.uid_min: user.name]
    group       = "root"
    also_groups = [for group in fact.groups if group.gid < fact.uid_min: group.name]
    if_missing  = "pass"
    audit_only  = risks.unless_enforced("ownership", enforce)
    controls    = cis.of("permissions_local_var_log")
  }

  if machine.is_debian {
    for name in ["alternatives", "dpkg"] {
      /// Rotation does not open the package manager's logs again
      Replace rotation[name] {
        path       = "/etc/logrotate.d/${name}"
        match      = '^(\s*create\s+)0?644\b'
        with       = "$1640"
        if_missing = "pass"
        controls   = cis.of("permissions_local_var_log")
      }
    }
  }
}
