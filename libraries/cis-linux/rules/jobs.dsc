// cron and at.

import "../controls.dsc" as cis
import "../machine.dsc" as machine

/// Debian's crontab and at read their lists as a group of their own, so a list that names anybody must be that group's.
fn reader(list: path, group: string): string = machine.is_debian && trim(machine.text_of(list)) != ""
  && group in [for it in fact.groups: it.name] ? group : "root"

component Rules {
  /// cron is installed
  Package installed {
    names      = [machine.is_debian ? "cron" : "cronie"]
    recommends = false
    controls   = cis.of("package_cron_installed")
  }

  /// Scheduled jobs run
  Service scheduler {
    name       = machine.is_debian ? "cron" : "crond"
    running    = true
    enabled    = true
    depends_on = [installed]
    controls   = cis.of("service_cron_enabled")
  }

  /// Only root can read or change the system's crontab
  Permissions crontab {
    path       = "/etc/crontab"
    max_mode   = "0600"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
    controls   = cis.of("file_permissions_crontab")
  }

  for name in ["hourly", "daily", "weekly", "monthly", "yearly", "d"] {
    /// Only root can see or change the jobs in one of cron's folders
    Permissions folder[name] {
      path       = "/etc/cron.${name}"
      max_mode   = "0700"
      owner      = "root"
      group      = "root"
      if_missing = "pass"
      controls   = cis.of("file_permissions_cron_${name}")
    }
  }

  /// Only the users in cron.allow can schedule jobs
  File cron_users {
    path     = "/etc/cron.allow"
    owner    = "root"
    group    = reader("/etc/cron.allow", "crontab")
    mode     = "0640"
    controls = cis.of("file_cron_allow_exists")
  }

  /// No cron.deny file suggests otherwise
  File cron_deny {
    path       = "/etc/cron.deny"
    state      = "absent"
    depends_on = [cron_users]
    controls   = cis.of("file_cron_deny_not_exist")
  }

  /// Only the users in at.allow can queue jobs
  File at_users {
    path     = "/etc/at.allow"
    owner    = "root"
    group    = reader("/etc/at.allow", "daemon")
    mode     = "0640"
    controls = cis.of("file_at_allow_exists")
  }

  /// No at.deny file suggests otherwise
  File at_deny {
    path       = "/etc/at.deny"
    state      = "absent"
    depends_on = [at_users]
    controls   = cis.of("file_at_allow_exists")
  }
}
