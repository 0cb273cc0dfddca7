// Software and services that a server should be without.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

/// The software that has services to mask.
type Maskable = "automount" | "avahi" | "dhcp" | "dns" | "dnsmasq" | "ftp_server" | "imap" | "inetd" | "ldap_server"
  | "nfs_server" | "nis" | "printing" | "proxy" | "rpc" | "rsync" | "samba" | "snmp" | "telnet_server" | "tftp_server"
  | "web"

type Software = Maskable | "bluetooth" | "cockpit" | "desktop" | "ftp_client" | "ldap_client" | "log_receiver" | "mail"
  | "prelink" | "rsh" | "talk" | "telnet_client" | "tftp_client"

/// `units` are masked if the packages must stay. No machine is likely to depend on what `is_obsolete`.
type Unwanted = { name: Software, packages: list<string>, units: list<string>, rows: string, is_obsolete: bool? }

// Debian's names and Red Hat's stand together.
let unwanted: list<Unwanted> = data("software.yml")

/// What `ubuntu-standard` depends on.
let standard = ["ftp_client", "rsync"]

let mounts_nfs = matches(machine.settings_of("/etc/fstab"), '(?m)^\s*\S+\s+\S+\s+nfs4?\s')
  || any([for it in fact.mounts: it.fstype in ["nfs", "nfs4"]])

/// NFS and NIS cannot do without the packages of `rpc`. On Red Hat systems, one of those holds the NFS server.
fn with_rpc(names: list<string>): list<string> = "nfs_server" in names || "nis" in names ? names + ["rpc"] : names

component Rules {
  level: int(1..2)
  enforce: list<risks.Risk>
  needed: list<Software>
  masked: list<Maskable>

  let risk = risks.unless_enforced("software", enforce)

  if difference(standard, needed + masked) != [] && "ubuntu-standard" in fact.packages {
    /// Ubuntu's list of standard packages, which needs an FTP client and rsync, is not installed
    Package standard_list {
      names      = ["ubuntu-standard"]
      state      = "absent"
      audit_only = "software" in enforce
        ? null
        : "`apt autoremove` could then take the other standard packages. To correct it, add \"software\" to `enforce`"
      controls   = cis.of("package_ftp_removed package_rsync_removed")
    }
  }

  if machine.is_red_hat && !("nfs_server" in needed + masked) {
    /// The NFS server, which comes in one package with the client, does not run
    Service nfs_server {
      name       = "nfs-server"
      running    = false
      enabled    = false
      audit_only = risk
      controls   = cis.of("package_nfs-kernel-server_removed")
    }
  }

  for it in [for it in unwanted if !(it.name in with_rpc(needed)): it] {
    if it.name in with_rpc(masked) {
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
    } else if it.name == "rpc" && mounts_nfs {
      /// The NFS client is not installed, though it is in use
      Package in_use[it.name] {
        names      = it.packages
        state      = "absent"
        audit_only = "this machine mounts NFS shares; name \"rpc\" in `needed`"
        controls   = cis.of(it.rows)
      }
    } else {
      /// Software that the machine does not need is not installed
      Package absent[it.name] {
        // On Red Hat systems the daemon has a package of its own, and the client may stay.
        names      = it.name == "rsync" && machine.is_red_hat ? ["rsync-daemon"] : it.packages
        state      = "absent"
        audit_only = it.is_obsolete == true ? null : risk
        depends_on = it.name in standard ? [standard_list] : []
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
