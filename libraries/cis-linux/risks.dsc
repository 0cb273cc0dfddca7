// The rules that could cut a machine off, stop its work or break Azure's provisioning.

type Risk = "audit_space" | "confinement" | "container_filesystems" | "crypto_policy" | "firewall" | "forwarding"
  | "kerberos" | "old_passwords" | "ownership" | "password_expiry" | "recommended_packages" | "reverse_path"
  | "root_lockout" | "router_advertisements" | "service_shells" | "software" | "ssh_forwarding" | "tmp" | "udf"

let reasons = {
  audit_space           = "logs that are never deleted fill the disk, and the machine would then stop"
  confinement           = "a wrong label or profile can stop a service, or the boot"
  container_filesystems = "containers and snaps need these filesystems"
  crypto_policy         = "older clients, servers and package signatures would be refused"
  firewall              = "it would close every port but SSH's and those in `open_ports`"
  forwarding            = "containers and routed networks would be cut off; on such machines, set `router`"
  kerberos              = "users of a domain may have no other way to log in"
  old_passwords         = "these passwords would expire at once, which ends key logins too"
  ownership             = "a program could lose its files, or a user be given another's"
  password_expiry       = "an expired password ends key logins and scheduled jobs, even for a new account that has none"
  recommended_packages  = "software that you install later could lack parts that it expects"
  reverse_path          = "a machine with several interfaces could drop the traffic that reaches it"
  root_lockout          = "anybody could lock root out of the console"
  router_advertisements = "a machine that gets its IPv6 route from them, as in Azure, would lose it"
  service_shells        = "services such as PostgreSQL and some of Azure's agents run commands through their shells"
  software              = "the machine may be in use for this; if so, name it in `needed`"
  ssh_forwarding        = "bastions, tunnels and remote editors would stop working"
  tmp                   = "a new /tmp hides the files in use there, and installers and cloud-init run programs from it"
  udf                   = "Azure provisions a virtual machine from a UDF disk"
}

/// The `audit_only` of a rule that has this risk.
fn unless_enforced(risk: Risk, enforce: list<Risk>): string? =
  risk in enforce ? null : "${get(reasons, risk) ?? ""}. To correct it, add \"${risk}\" to `enforce`"
