/// Software and services that a server should be without.
component Software {
  /// No inetd super-server is installed
  Package inetd { names = ["inetutils-inetd", "openbsd-inetd", "xinetd"], state = "absent" }

  /// No Telnet server is installed
  Package telnet { names = ["inetutils-telnetd", "telnet-server", "telnetd"], state = "absent" }

  /// The rsh and rlogin programs are not installed
  Package rsh { names = ["rsh", "rsh-client", "rsh-server"], state = "absent" }

  /// No TFTP server is installed
  Package tftp { names = ["atftpd", "tftp-server", "tftpd", "tftpd-hpa"], state = "absent" }

  /// NIS is not installed
  Package nis { names = ["nis", "ypbind", "ypserv"], state = "absent" }

  /// The talk service is not installed
  Package talk { names = ["talk", "talk-server", "talkd"], state = "absent" }

  /// Programs are not rewritten by prelink
  Package prelink { names = ["prelink"], state = "absent" }

  /// The machine does not advertise itself with Avahi
  Service avahi { name = "avahi-daemon", running = false, enabled = false }

  /// The print server is off
  Service printing { name = "cups", running = false, enabled = false }

  /// The DHCP server is off
  Service dhcp { name = "isc-dhcp-server", running = false, enabled = false }

  /// The LDAP server is off
  Service ldap { name = "slapd", running = false, enabled = false }

  /// The NFS server is off
  Service nfs { name = "nfs-server", running = false, enabled = false }

  /// The SNMP agent is off
  Service snmp { name = "snmpd", running = false, enabled = false }

  /// Filesystems are not mounted on demand by autofs
  Service automount { name = "autofs", running = false, enabled = false }

  /// The rsync daemon is off
  Service rsync { name = "rsync", running = false, enabled = false }

  /// The debugging root shell cannot be started
  Service debug_shell { name = "debug-shell", masked = true, if_missing = "pass" }

  /// Scheduled jobs run
  Service scheduler { name = fact.os.family == "debian" ? "cron" : "crond", running = true, enabled = true }
}
