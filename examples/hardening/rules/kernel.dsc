/// How the machine treats network traffic.
component Network {
  /// The machine sends no ICMP redirects
  Sysctl send_redirects { key = "net.ipv4.conf.all.send_redirects", value = 0 }

  /// A new interface sends no ICMP redirects
  Sysctl send_redirects_default { key = "net.ipv4.conf.default.send_redirects", value = 0 }

  /// The machine ignores ICMP redirects
  Sysctl redirects { key = "net.ipv4.conf.all.accept_redirects", value = 0 }

  /// A new interface ignores ICMP redirects
  Sysctl redirects_default { key = "net.ipv4.conf.default.accept_redirects", value = 0 }

  /// The machine ignores ICMP redirects even from its gateways
  Sysctl gateway_redirects { key = "net.ipv4.conf.all.secure_redirects", value = 0 }

  /// A new interface ignores ICMP redirects even from its gateways
  Sysctl gateway_redirects_default { key = "net.ipv4.conf.default.secure_redirects", value = 0 }

  /// The machine drops source-routed IPv4 packets
  Sysctl source_routes { key = "net.ipv4.conf.all.accept_source_route", value = 0 }

  /// A new interface drops source-routed IPv4 packets
  Sysctl source_routes_default { key = "net.ipv4.conf.default.accept_source_route", value = 0 }

  /// The machine logs packets with impossible addresses
  Sysctl martians { key = "net.ipv4.conf.all.log_martians", value = 1 }

  /// A new interface logs packets with impossible addresses
  Sysctl martians_default { key = "net.ipv4.conf.default.log_martians", value = 1 }

  /// The machine drops packets from addresses that it has no route back to
  Sysctl reverse_path { key = "net.ipv4.conf.all.rp_filter", value = 1, accept = actual == "2" }

  /// A new interface drops packets from addresses that it has no route back to
  Sysctl reverse_path_default { key = "net.ipv4.conf.default.rp_filter", value = 1, accept = actual == "2" }

  /// The machine ignores IPv6 redirects
  Sysctl ipv6_redirects { key = "net.ipv6.conf.all.accept_redirects", value = 0, if_missing = "pass" }

  /// A new interface ignores IPv6 redirects
  Sysctl ipv6_redirects_default {
    key        = "net.ipv6.conf.default.accept_redirects"
    value      = 0
    if_missing = "pass"
  }

  /// The machine drops source-routed IPv6 packets
  Sysctl ipv6_source_routes { key = "net.ipv6.conf.all.accept_source_route", value = 0, if_missing = "pass" }

  /// A new interface drops source-routed IPv6 packets
  Sysctl ipv6_source_routes_default {
    key        = "net.ipv6.conf.default.accept_source_route"
    value      = 0
    if_missing = "pass"
  }

  /// The machine does not route IPv4 packets for others
  Sysctl forwarding { key = "net.ipv4.ip_forward", value = 0 }

  /// The machine ignores pings to a broadcast address
  Sysctl broadcast_pings { key = "net.ipv4.icmp_echo_ignore_broadcasts", value = 1 }

  /// Malformed ICMP errors cannot flood the log
  Sysctl bogus_errors { key = "net.ipv4.icmp_ignore_bogus_error_responses", value = 1 }

  /// SYN cookies keep the machine reachable during a SYN flood
  Sysctl syn_cookies { key = "net.ipv4.tcp_syncookies", value = 1 }

  /// The DCCP network protocol cannot be loaded
  KernelModule dccp { name = "dccp", state = "blocked" }

  /// The SCTP network protocol cannot be loaded
  KernelModule sctp { name = "sctp", state = "blocked" }

  /// The RDS network protocol cannot be loaded
  KernelModule rds { name = "rds", state = "blocked" }

  /// The TIPC network protocol cannot be loaded
  KernelModule tipc { name = "tipc", state = "blocked" }
}

/// The kernel's own protections, its modules and its mounts.
component Kernel {
  /// Programs are placed at random addresses
  Sysctl address_randomisation { key = "kernel.randomize_va_space", value = 2 }

  /// Kernel addresses are hidden from ordinary users
  Sysctl pointers { key = "kernel.kptr_restrict", value = 1, accept = int(actual) >= 1 }

  /// Only administrators can read the kernel's log
  Sysctl messages { key = "kernel.dmesg_restrict", value = 1 }

  /// A program can attach a debugger only to its own children
  Sysctl tracing {
    key        = "kernel.yama.ptrace_scope"
    value      = 1
    accept     = int(actual) >= 1
    if_missing = "pass"
  }

  /// Setuid programs leave no core dumps
  Sysctl setuid_dumps { key = "fs.suid_dumpable", value = 0 }

  /// Users cannot make hard links to files that they cannot write
  Sysctl hard_links { key = "fs.protected_hardlinks", value = 1 }

  /// Other users' links in shared folders are not followed
  Sysctl symbolic_links { key = "fs.protected_symlinks", value = 1 }

  /// The cramfs filesystem cannot be loaded
  KernelModule cramfs { name = "cramfs", state = "blocked" }

  /// The VxFS filesystem cannot be loaded
  KernelModule freevxfs { name = "freevxfs", state = "blocked" }

  /// The HFS filesystem cannot be loaded
  KernelModule hfs { name = "hfs", state = "blocked" }

  /// The HFS+ filesystem cannot be loaded
  KernelModule hfsplus { name = "hfsplus", state = "blocked" }

  /// The JFFS2 filesystem cannot be loaded
  KernelModule jffs2 { name = "jffs2", state = "blocked" }

  /// USB storage devices cannot be used
  KernelModule usb_storage { name = "usb-storage", state = "blocked" }

  /// Nothing in shared memory can be run, or act as a device
  Mount shared_memory { path = "/dev/shm", options = ["nodev", "noexec", "nosuid"], remount = true }

  /// A separate /tmp holds no devices or setuid programs
  Mount tmp { path = "/tmp", options = ["nodev", "nosuid"], remount = true, if_missing = "pass" }

  /// A separate /var/tmp holds no devices or setuid programs
  Mount var_tmp { path = "/var/tmp", options = ["nodev", "nosuid"], remount = true, if_missing = "pass" }

  /// A separate /home holds no devices
  Mount home { path = "/home", options = ["nodev"], remount = true, if_missing = "pass" }
}
