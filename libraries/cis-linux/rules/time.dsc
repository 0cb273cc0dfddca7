// The clock.

import "../controls.dsc" as cis
import "../machine.dsc" as machine

type Daemon = "chrony" | "timesyncd"

let installed: Daemon = "systemd-timesyncd" in fact.packages && !("chrony" in fact.packages) ? "timesyncd" : "chrony"

component Rules {
  daemon: Daemon
  servers: list<string>

  // On Debian the time daemons conflict, so installing one removes another.
  /// A time daemon is installed
  Package package {
    names          = [daemon == "chrony" ? "chrony" : "systemd-timesyncd"]
    allow_removals = daemon != installed
    controls       = cis.of("package_chrony_installed")
  }

  if daemon == "timesyncd" {
    if servers != [] {
      /// timesyncd asks the agreed servers
      Setting timesyncd_servers {
        path       = "/etc/systemd/timesyncd.conf"
        section    = "Time"
        key        = "NTP"
        value      = join(servers, " ")
        depends_on = [package]
        controls   = cis.of("service_timesyncd_configured")
      }
    }

    /// timesyncd keeps the time
    Service timesyncd {
      name       = "systemd-timesyncd"
      running    = true
      enabled    = true
      depends_on = [package]
      restart_on = [timesyncd_servers]
      controls   = cis.of("service_timesyncd_enabled")
    }
  } else {
    let settings = machine.is_debian ? "/etc/chrony/chrony.conf" : "/etc/chrony.conf"
    let files = [settings, "/etc/default/chrony", "/etc/sysconfig/chronyd"]
      + fact.glob("/etc/chrony/*.d/*.conf") + fact.glob("/etc/chrony/sources.d/*.sources")
    let as_root = machine.matching(files, '(?m)^\s*user\s+root\b|-u\s*root\b')

    if servers != [] {
      /// chrony asks the agreed servers
      Setting chrony_servers {
        path       = settings
        key        = "server"
        values     = [for name in servers: "${name} iburst"]
        depends_on = [package]
        controls   = cis.of("chronyd_configure_pool_and_server")
      }

      /// chrony asks no pool besides them
      Setting chrony_pools {
        path       = settings
        key        = "pool"
        state      = "absent"
        depends_on = [chrony_servers]
        controls   = cis.of("chronyd_configure_pool_and_server")
      }
    } else {
      /// chrony has a source of time
      Check chrony_source {
        assert   = machine.matching(files, '(?m)^\s*(server|pool|refclock)\s') != []
        message  = "chrony's files name a server, a pool or a clock"
        controls = cis.of("chronyd_configure_pool_and_server")
      }
    }

    /// chrony does not run as root
    Check chrony_user {
      assert   = as_root == []
      message  = machine.but_for("None of chrony's files makes it run as root", as_root)
      controls = cis.of("chronyd_run_as_chrony_user")
    }

    /// chrony keeps the time
    Service chrony {
      name       = machine.is_debian ? "chrony" : "chronyd"
      running    = true
      enabled    = true
      depends_on = [package]
      restart_on = [chrony_servers, chrony_pools]
      controls   = cis.of("service_chronyd_enabled")
    }
  }

  /// No second time daemon runs
  Service other {
    name       = daemon == "chrony" ? "systemd-timesyncd" : machine.is_debian ? "chrony" : "chronyd"
    running    = false
    enabled    = false
    depends_on = [package]
    controls   = cis.of("ntp_single_service_active")
  }
}
