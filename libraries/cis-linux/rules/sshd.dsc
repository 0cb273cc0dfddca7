// The OpenSSH server. Every rule passes on a machine that has none.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

let ciphers = ["aes256-gcm@openssh.com", "aes128-gcm@openssh.com", "aes256-ctr", "aes192-ctr", "aes128-ctr"]
let macs = ["hmac-sha2-512-etm@openssh.com", "hmac-sha2-256-etm@openssh.com", "hmac-sha2-512", "hmac-sha2-256"]
let exchanges = [
  "sntrup761x25519-sha512@openssh.com", "curve25519-sha256", "curve25519-sha256@libssh.org", "ecdh-sha2-nistp256",
  "ecdh-sha2-nistp384", "ecdh-sha2-nistp521", "diffie-hellman-group-exchange-sha256", "diffie-hellman-group16-sha512",
  "diffie-hellman-group18-sha512", "diffie-hellman-group14-sha256",
]
/// sshd refuses a name that it does not know, and this one came with OpenSSH 9.9.
let newer_exchanges = compare_versions(fact.packages["openssh-server"] ?? "0", "9.9") >= 0 ? ["mlkem768x25519-sha256"] : []

fn is_among(offered: string, approved: list<string>): bool = difference(split(offered, ","), approved) == []

fn is_between(number: string, least: int, most: int): bool = int(number) >= least && int(number) <= most

component Rules {
  level: int(1..2)
  enforce: list<risks.Risk>
  users: list<string>
  groups: list<string>

  /// Root cannot log in over SSH
  SshdConfig root_login {
    key        = "PermitRootLogin"
    value      = "no"
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_disable_root_login")
  }

  if users != [] {
    /// Only the listed users can log in over SSH
    SshdConfig allowed_users {
      key        = "AllowUsers"
      value      = join(users, " ")
      if_missing = "pass"
      controls   = cis.of("sshd_limit_user_access")
    }
  }

  if groups != [] {
    /// Only the listed groups can log in over SSH
    SshdConfig allowed_groups {
      key        = "AllowGroups"
      value      = join(groups, " ")
      if_missing = "pass"
      controls   = cis.of("sshd_limit_user_access")
    }
  }

  /// SSH has a list of who may not log in, with root on it
  SshdConfig denied_users {
    key        = "DenyUsers"
    includes   = ["root"]
    if_missing = "pass"
    controls   = cis.of("sshd_limit_user_access")
  }

  /// SSH shows the warning before anyone logs in
  SshdConfig banner {
    key        = "Banner"
    value      = "/etc/issue.net"
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_enable_warning_banner_net")
  }

  /// SSH checks on an idle client within five minutes
  SshdConfig alive_interval {
    key        = "ClientAliveInterval"
    value      = 300
    accept     = is_between(actual, 1, 300)
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_set_idle_timeout")
  }

  /// SSH disconnects a client after three unanswered checks
  SshdConfig alive_count {
    key        = "ClientAliveCountMax"
    value      = 3
    accept     = is_between(actual, 1, 3)
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_set_keepalive")
  }

  /// SSH does not trust a client's host to vouch for its users
  SshdConfig host_based {
    key        = "HostbasedAuthentication"
    value      = "no"
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("disable_host_auth")
  }

  /// SSH ignores .rhosts and .shosts files
  SshdConfig rhosts {
    key        = "IgnoreRhosts"
    value      = "yes"
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_disable_rhosts")
  }

  /// SSH waits a minute at most for a login
  SshdConfig grace {
    key        = "LoginGraceTime"
    value      = 60
    accept     = is_between(actual, 1, 60)
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_set_login_grace_time")
  }

  /// SSH logs every login
  SshdConfig log_level {
    key        = "LogLevel"
    value      = "INFO"
    accept     = actual == "VERBOSE"
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_set_loglevel_info")
  }

  /// SSH drops a connection after four failed attempts
  SshdConfig tries {
    key        = "MaxAuthTries"
    value      = 4
    accept     = is_between(actual, 1, 4)
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_set_max_auth_tries")
  }

  /// One SSH connection carries ten sessions at most
  SshdConfig sessions {
    key        = "MaxSessions"
    value      = 10
    accept     = int(actual) <= 10
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_set_max_sessions")
  }

  /// SSH limits the connections that have not logged in yet
  SshdConfig startups {
    key        = "MaxStartups"
    value      = "10:30:60"
    accept     = matches(actual, '^(10|\d):(100|[3-9]\d):(60|[1-5]?\d)$')
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_set_maxstartups")
  }

  /// SSH refuses empty passwords
  SshdConfig empty_passwords {
    key        = "PermitEmptyPasswords"
    value      = "no"
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_disable_empty_passwords")
  }

  /// Users cannot set the environment of their SSH logins
  SshdConfig user_environment {
    key        = "PermitUserEnvironment"
    value      = "no"
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_do_not_permit_user_env")
  }

  /// SSH applies PAM's account and session rules
  SshdConfig pam {
    key        = "UsePAM"
    value      = "yes"
    explicit   = true
    if_missing = "pass"
    controls   = cis.of("sshd_enable_pam")
  }

  if machine.is_debian {
    /// SSH offers strong ciphers only
    SshdConfig strong_ciphers {
      key        = "Ciphers"
      value      = join(ciphers, ",")
      accept     = is_among(actual, ciphers + ["chacha20-poly1305@openssh.com"])
      explicit   = true
      if_missing = "pass"
      controls   = cis.of("sshd_use_strong_ciphers")
    }

    /// SSH offers strong message authentication codes only
    SshdConfig strong_macs {
      key        = "MACs"
      value      = join(macs, ",")
      accept     = is_among(actual, macs)
      explicit   = true
      if_missing = "pass"
      controls   = cis.of("sshd_use_strong_macs")
    }

    /// SSH offers strong key exchanges only
    SshdConfig strong_exchanges {
      key        = "KexAlgorithms"
      value      = join(newer_exchanges + exchanges, ",")
      accept     = is_among(actual, exchanges + ["mlkem768x25519-sha256", "sntrup761x25519-sha512"])
      explicit   = true
      if_missing = "pass"
      controls   = cis.of("sshd_use_strong_kex")
    }
  } else {
    // There the system's crypto policy chooses the algorithms, and a list in sshd's own file would override it.
    let policy = split(trim(machine.settings_of("/etc/crypto-policies/config")), ":")
    let base = (policy[0] ?? "LEGACY") == "LEGACY" ? "DEFAULT" : policy[0]
    let modules = unique([for place, name in policy if place > 0: name] + ["DSCC-CIS"])

    /// A module of the crypto policy leaves out SHA-1, CBC for SSH, and short message authentication codes
    File policy_module {
      path     = "/etc/crypto-policies/policies/modules/DSCC-CIS.pmod"
      content  = """
        hash = -SHA1
        sign = -*-SHA1
        sha1_in_certs = 0
        mac = -*-64
        cipher@SSH = -*-CBC -CHACHA20-POLY1305
        mac@SSH = -HMAC-MD5 -UMAC-128
        """
      mode     = "0644"
      controls = cis.of("configure_custom_crypto_policy_cis")
    }

    /// The crypto policy in effect has that module, and is not the legacy one
    Command crypto_policy {
      test       = [
        "grep",
        "--quiet",
        "--extended-regexp",
        "^(DEFAULT|FUTURE|FIPS).*:DSCC-CIS",
        "/etc/crypto-policies/state/current",
      ]
      run        = ["update-crypto-policies", "--set", join([base] + modules, ":")]
      audit_only = risks.unless_enforced("crypto_policy", enforce)
      depends_on = [policy_module]
      controls   = cis.of("configure_custom_crypto_policy_cis")
    }

    for key, weak in {
      Ciphers       = ["*-cbc", "*-cbc@*"]
      MACs          = ["hmac-md5*", "*-96*", "umac-64*"]
      KexAlgorithms = ["*-sha1", "*-sha1-"]
    } {
      /// SSH offers no weak algorithms
      SshdConfig no_weak[key] {
        key        = key
        excludes   = weak
        if_missing = "pass"
        audit_only = "the crypto policy should choose the algorithms"
        controls   = cis.of("sshd_use_strong_ciphers sshd_use_strong_macs sshd_use_strong_kex")
      }
    }
  }

  if level == 2 {
    /// SSH forwards nothing
    SshdConfig forwarding {
      key        = "DisableForwarding"
      value      = "yes"
      explicit   = true
      if_missing = "pass"
      audit_only = risks.unless_enforced("ssh_forwarding", enforce)
      controls   = cis.of("sshd_disable_forwarding")
    }

    /// SSH takes no Kerberos tickets
    SshdConfig kerberos {
      key        = "GSSAPIAuthentication"
      value      = "no"
      explicit   = true
      if_missing = "pass"
      audit_only = risks.unless_enforced("kerberos", enforce)
      controls   = cis.of("sshd_disable_gssapi_auth")
    }
  }

  /// Only root can read or change the SSH server's configuration
  Permissions config {
    path       = "/etc/ssh/sshd_config"
    max_mode   = "0600"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
    controls   = cis.of("file_permissions_sshd_config")
  }

  /// Only root can read or change its drop-ins
  Permissions drop_ins {
    path       = "/etc/ssh/sshd_config.d/*.conf"
    max_mode   = "0600"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
    controls   = cis.of("file_permissions_sshd_config")
  }

  /// Ordinary users cannot read the SSH server's private keys
  Permissions host_keys {
    path        = "/etc/ssh/*_key"
    max_mode    = machine.is_debian ? "0600" : "0640"
    owner       = "root"
    group       = "root"
    also_groups = ["ssh_keys"]
    if_missing  = "pass"
    controls    = cis.of("file_permissions_sshd_private_key")
  }

  /// Only root can change the SSH server's public keys
  Permissions public_keys {
    path       = "/etc/ssh/*.pub"
    max_mode   = "0644"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
    controls   = cis.of("file_permissions_sshd_pub_key")
  }
}
