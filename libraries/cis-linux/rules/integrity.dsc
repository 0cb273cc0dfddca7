// AIDE, which notices changes to the system's files.

import "../controls.dsc" as cis
import "../machine.dsc" as machine

component Checker {
  level: int(1..2)

  let audit_tools = ["auditctl", "auditd", "augenrules", "aureport", "ausearch", "autrace"]

  // What Debian's package recommends would bring a mail server.
  /// The file integrity checker is installed
  Package installed {
    names      = machine.is_debian ? ["aide", "aide-common"] : ["aide"]
    recommends = false
    controls   = cis.of("package_aide_installed")
  }

  if fact.file("/usr/lib/systemd/system/dailyaidecheck.timer").exists {
    /// The distribution's timer checks the files every day
    Service daily {
      name       = "dailyaidecheck.timer"
      running    = true
      enabled    = true
      depends_on = [installed]
      controls   = cis.of("aide_periodic_checking_systemd_timer")
    }
  } else if !machine.is_debian {
    /// A scheduled job checks the files every day
    Cron job {
      name       = "aide"
      schedule   = "0 5 * * *"
      command    = "/usr/sbin/aide --check"
      depends_on = [installed]
      controls   = cis.of("aide_periodic_checking_systemd_timer")
    }
  } else {
    /// The distribution's job checks the files every day
    Permissions packaged_job {
      path       = "/etc/cron.daily/aide"
      mode       = "0755"
      depends_on = [installed]
      controls   = cis.of("aide_periodic_checking_systemd_timer")
    }
  }

  if machine.is_debian {
    let switches = find_all(machine.settings_of("/etc/default/aide"), '\bCRON_DAILY_RUN=\S*')

    /// The daily check is not switched off
    Check switched_on {
      assert   = all([for it in switches: matches(it, '=["\x27]?(yes)?["\x27]?$')])
      message  = "/etc/default/aide leaves CRON_DAILY_RUN at `yes`"
      controls = cis.of("aide_periodic_checking_systemd_timer")
    }
  }

  if level == 2 {
    /// The audit system's own programs are among the checked files
    Block audit_programs {
      path       = machine.is_debian ? "/etc/aide/aide.conf" : "/etc/aide.conf"
      name       = "audit-programs"
      content    = join([for name in audit_tools: "/usr/sbin/${name} p+i+n+u+g+s+b+acl+selinux+xattrs+sha512\n"], "")
      depends_on = [installed]
      controls   = cis.of("aide_check_audit_tools")
    }
  }
}

component Database {
  if machine.is_debian {
    /// The checker has a record of the files to compare them with
    Command built {
      run      = ["aideinit", "--yes", "--force"]
      creates  = "/var/lib/aide/aide.db"
      timeout  = "2h"
      controls = cis.of("aide_build_database")
    }
  } else {
    if !fact.file("/var/lib/aide/aide.db.gz").exists {
      /// The checker has made its first record of the files
      Command scanned {
        run      = ["aide", "--init"]
        creates  = "/var/lib/aide/aide.db.new.gz"
        timeout  = "2h"
        controls = cis.of("aide_build_database")
      }
    }

    /// The checker compares the files with that record
    Command adopted {
      run        = ["cp", "--preserve", "/var/lib/aide/aide.db.new.gz", "/var/lib/aide/aide.db.gz"]
      creates    = "/var/lib/aide/aide.db.gz"
      depends_on = [scanned]
      controls   = cis.of("aide_build_database")
    }
  }
}
