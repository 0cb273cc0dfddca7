// Software and services that a server should be without.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

type Software = "automount" | "avahi" | "bluetooth" | "cockpit" | "desktop" | "dhcp" | "dns" | "dnsmasq" | "ftp_client"
  | "ftp_server" | "imap" | "inetd" | "ldap_client" | "ldap_server" | "log_receiver" | "mail" | "nfs_server" | "nis"
  | "prelink" | "printing" | "proxy" | "rpc" | "rsh" | "rsync" | "samba" | "snmp" | "talk" | "telnet_client"
  | "telnet_server" | "tftp_client" | "tftp_server" | "web"

/// `units` are masked if the packages must stay. No machine is likely to depend on what `is_obsolete`.
type Unwanted = { name: Software, packages: list<string>, units: list<string>, rows: string, is_obsolete: bool? }

// Debian's names and Red Hat's stand together. Ubuntu's list of standard packages cannot stay without some of them.
let unwanted: list<Unwanted> = data("software.yml")

component Rules {
  level: int(1..2)
  enforce: list<risks.Risk>
  needed: list<Software>
  masked: list<Software>

  let risk = risks.unless_enforced("software", enforce)

  for it in [for it in unwanted if !(it.name in needed): it] {
    if it.name in masked {
      for unit in it.units {
        /// A service that the machine does not need cannot start
        Service off[unit] {
          name       = unit
          running    = false
          masked     = true
          if_missing = "pass"
          controls   = cis.of(it.rows)
        }
      }
    } else {
      /// Software that the machine does not need is not installed
      Package absent[it.name] {
        // On Red Hat systems the daemon has a package of its own, and the client may stay.
        names      = it.name == "rsync" && machine.is_red_hat ? ["rsync-daemon"] : it.packages
        state      = "absent"
        audit_only = it.is_obsolete == true ? null : risk
        controls   = cis.of(it.rows)
      }
    }
  }

  if !("bluetooth" in needed) && "bluez" in fact.packages {
    /// Bluetooth cannot start
    Service bluetooth {
      name       = "bluetooth"
      running    = false
      masked     = true
      if_missing = "pass"
      controls   = cis.of("service_bluetooth_disabled")
    }
  }

  if "apport" in fact.packages {
    /// Crashes are not reported to the distribution
    Service crash_reports {
      name       = "apport"
      running    = false
      masked     = true
      if_missing = "pass"
      controls   = cis.of("service_apport_disabled")
    }
  }

  if !("mail" in needed) {
    let open = [
      for it in fact.listeners
        if it.port in [25, 465, 587] && !starts_with(it.address, "127.") && it.address != "::1":
        "${it.address} port ${it.port}"
    ]

    if "postfix" in fact.packages {
      /// Postfix takes mail from this machine only
      Setting local_postfix {
        path       = "/etc/postfix/main.cf"
        key        = "inet_interfaces"
        value      = "loopback-only"
        accept     = actual == "localhost"
        audit_only = risk
        controls   = cis.of("postfix_network_listening_disabled")
      }

      /// Postfix runs with its current settings
      Service postfix {
        name       = "postfix"
        restart_on = [local_postfix]
        controls   = cis.of("postfix_network_listening_disabled")
      }
    }

    /// No mail server listens to the network
    Check local_mail {
      assert   = open == []
      message  = machine.but_for("The ports for mail are open only on loopback", open)
      controls = cis.of("has_nonlocal_mta")
    }
  }

  if level == 2 && !("desktop" in needed) {
    /// No graphical login or display server is installed
    Package desktop {
      names      = ["gdm", "gdm3", "xorg-x11-server-common", "xorg-x11-server-Xwayland", "xserver-common"]
      state      = "absent"
      audit_only = risk
      controls   = cis.of("package_gdm_removed package_xorg-x11-server-common_removed")
    }
  }

  if level == 2 && !("cockpit" in needed) && machine.is_red_hat {
    /// The web console is off
    Service cockpit {
      name       = "cockpit.socket"
      running    = false
      enabled    = false
      audit_only = risk
      controls   = cis.of("service_cockpit_disabled")
    }
  }
}
