// The firewall.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

type Backend = "ufw" | "nftables" | "firewalld"

component Rules {
  enforce: list<risks.Risk>
  backend: Backend
  open_ports: list<string>
  router: bool

  let others = [for name in ["ufw", "nftables", "firewalld"] if name != backend && name in fact.packages: name]

  // Where ufw conflicts with iptables-persistent, one takes the place of the other in a single step.
  /// The firewall is installed
  Package installed {
    names          = [backend]
    allow_removals = backend == "ufw" && "netfilter-persistent" in fact.packages
    audit_only     = risks.unless_enforced("firewall", enforce)
    controls       = cis.of("package_ufw_installed")
  }

  // Stopping nftables.service empties the kernel's rules, so this comes before the firewall is set.
  for name in others {
    /// No second firewall runs
    Service other[name] {
      name       = name
      running    = false
      enabled    = false
      audit_only = risks.unless_enforced("firewall", enforce)
      depends_on = [installed]
      controls   = cis.of("firewall_single_service_active")
    }
  }

  if machine.is_debian && backend == "ufw" {
    /// No saved iptables rules compete with ufw
    Package saved_rules {
      names      = ["iptables-persistent"]
      state      = "absent"
      audit_only = risks.unless_enforced("firewall", enforce)
      controls   = cis.of("package_iptables-persistent_removed")
    }
  }

  /// The firewall lets in only what is listed, and nothing that pretends to come from loopback
  Firewall closed {
    backend        = backend
    allow          = open_ports
    incoming       = "deny"
    forwarded      = router ? "keep" : "deny"
    guard_loopback = true
    audit_only     = risks.unless_enforced("firewall", enforce)
    depends_on     = [installed]
    controls       = cis.of("set_ufw_default_rule set_ufw_loopback_traffic ufw_rules_for_open_ports")
  }

  /// The firewall's service runs, and starts at boot
  Service running {
    name       = backend
    running    = true
    enabled    = true
    audit_only = risks.unless_enforced("firewall", enforce)
    depends_on = [closed]
    controls   = cis.of("service_ufw_enabled")
  }
}
