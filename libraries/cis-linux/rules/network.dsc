// How the machine treats network traffic.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

component Rules {
  enforce: list<risks.Risk>
  router: bool

  // `all` is for the interfaces that are there, and `default` for those that come later.
  for scope in ["all", "default"] {
    /// The machine sends no ICMP redirects
    Sysctl send_redirects[scope] {
      key      = "net.ipv4.conf.${scope}.send_redirects"
      value    = 0
      explicit = true
      controls = cis.of("sysctl_net_ipv4_conf_${scope}_send_redirects")
    }

    /// The machine ignores ICMP redirects
    Sysctl redirects[scope] {
      key      = "net.ipv4.conf.${scope}.accept_redirects"
      value    = 0
      explicit = true
      controls = cis.of("sysctl_net_ipv4_conf_${scope}_accept_redirects")
    }

    /// The machine ignores ICMP redirects even from its gateways
    Sysctl gateway_redirects[scope] {
      key      = "net.ipv4.conf.${scope}.secure_redirects"
      value    = 0
      explicit = true
      controls = cis.of("sysctl_net_ipv4_conf_${scope}_secure_redirects")
    }

    /// The machine drops source-routed IPv4 packets
    Sysctl source_routes[scope] {
      key      = "net.ipv4.conf.${scope}.accept_source_route"
      value    = 0
      explicit = true
      controls = cis.of("sysctl_net_ipv4_conf_${scope}_accept_source_route")
    }

    /// The machine logs packets with impossible addresses
    Sysctl martians[scope] {
      key      = "net.ipv4.conf.${scope}.log_martians"
      value    = 1
      explicit = true
      controls = cis.of("sysctl_net_ipv4_conf_${scope}_log_martians")
    }

    /// The machine drops a packet that comes in where its answer would not go out
    Sysctl reverse_path[scope] {
      key        = "net.ipv4.conf.${scope}.rp_filter"
      value      = 1
      explicit   = true
      audit_only = risks.unless_enforced("reverse_path", enforce)
      controls   = cis.of("sysctl_net_ipv4_conf_${scope}_rp_filter")
    }

    /// The machine ignores IPv6 redirects
    Sysctl ipv6_redirects[scope] {
      key        = "net.ipv6.conf.${scope}.accept_redirects"
      value      = 0
      explicit   = true
      if_missing = "pass"
      controls   = cis.of("sysctl_net_ipv6_conf_${scope}_accept_redirects")
    }

    /// The machine drops source-routed IPv6 packets
    Sysctl ipv6_source_routes[scope] {
      key        = "net.ipv6.conf.${scope}.accept_source_route"
      value      = 0
      explicit   = true
      if_missing = "pass"
      controls   = cis.of("sysctl_net_ipv6_conf_${scope}_accept_source_route")
    }

    /// The machine ignores the advertisements of IPv6 routers
    Sysctl router_advertisements[scope] {
      key        = "net.ipv6.conf.${scope}.accept_ra"
      value      = 0
      explicit   = true
      if_missing = "pass"
      audit_only = risks.unless_enforced("router_advertisements", enforce)
      controls   = cis.of("sysctl_net_ipv6_conf_${scope}_accept_ra")
    }

    if !router {
      /// No interface routes IPv4 packets for others
      Sysctl ipv4_forwarding[scope] {
        key        = "net.ipv4.conf.${scope}.forwarding"
        value      = 0
        explicit   = true
        audit_only = risks.unless_enforced("forwarding", enforce)
        controls   = cis.of("sysctl_net_ipv4_conf_${scope}_forwarding")
      }

      /// No interface routes IPv6 packets for others
      Sysctl ipv6_forwarding[scope] {
        key        = "net.ipv6.conf.${scope}.forwarding"
        value      = 0
        explicit   = true
        if_missing = "pass"
        audit_only = risks.unless_enforced("forwarding", enforce)
        controls   = cis.of("sysctl_net_ipv6_conf_${scope}_forwarding")
      }
    }
  }

  if !router {
    /// The machine is no router
    Sysctl forwarding {
      key        = "net.ipv4.ip_forward"
      value      = 0
      explicit   = true
      audit_only = risks.unless_enforced("forwarding", enforce)
      controls   = cis.of("sysctl_net_ipv4_ip_forward")
    }
  }

  /// The machine ignores pings to a broadcast address
  Sysctl broadcast_pings {
    key      = "net.ipv4.icmp_echo_ignore_broadcasts"
    value    = 1
    explicit = true
    controls = cis.of("sysctl_net_ipv4_icmp_echo_ignore_broadcasts")
  }

  /// Malformed ICMP errors cannot flood the log
  Sysctl bogus_errors {
    key      = "net.ipv4.icmp_ignore_bogus_error_responses"
    value    = 1
    explicit = true
    controls = cis.of("sysctl_net_ipv4_icmp_ignore_bogus_error_responses")
  }

  /// SYN cookies keep the machine reachable during a SYN flood
  Sysctl syn_cookies {
    key      = "net.ipv4.tcp_syncookies"
    value    = 1
    explicit = true
    controls = cis.of("sysctl_net_ipv4_tcp_syncookies")
  }

  if machine.is_at_least("debian", "13") {
    /// A unit sets these values again once the network is up
    File reapplying {
      path     = "/etc/systemd/system/sysctl-reapply-network.service"
      content  = """
        [Unit]
        Description=Set the kernel's network values again, since bringing up an interface can change them
        After=networking.service NetworkManager.service systemd-networkd.service
        Before=network.target

        [Service]
        Type=oneshot
        ExecStart=/usr/lib/systemd/systemd-sysctl --prefix=/net

        [Install]
        WantedBy=multi-user.target
        """
      mode     = "0644"
      controls = cis.of("sysctl_reapply_after_network")
    }

    /// That unit runs at each boot
    Service reapplied {
      name       = "sysctl-reapply-network"
      enabled    = true
      depends_on = [reapplying]
      controls   = cis.of("sysctl_reapply_after_network")
    }
  }

  // The lowest bit of the flags says that an interface is up.
  let radios = [
    for it in fact.glob("/sys/class/net/*/wireless")
      if matches(machine.text_of("${dirname(it)}/flags"), '[13579bdf]\s*$'): basename(dirname(it))
  ]

  /// No wireless interface is up
  Check no_wireless {
    assert     = radios == []
    message    = machine.but_for("Every wireless interface is down", radios)
    audit_only = "that may be the machine's only link"
    controls   = cis.of("wireless_disable_interfaces")
  }
}
