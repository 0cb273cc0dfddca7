// Where packages come from.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

component Rules {
  level: int(1..2)
  enforce: list<risks.Risk>

  if machine.is_debian {
    for folder in ["/etc/apt/trusted.gpg.d", "/usr/share/keyrings", "/etc/apt/sources.list.d", "/etc/apt/auth.conf.d"] {
      /// Only root can add to apt's keys and sources
      Permissions apt_folder[basename(folder)] {
        path       = folder
        max_mode   = "0755"
        owner      = "root"
        group      = "root"
        if_missing = "pass"
        controls   = cis.of("apt_${basename(folder)}")
      }
    }

    for folder in ["/etc/apt/trusted.gpg.d", "/usr/share/keyrings"] {
      /// Only root can change the keys that apt trusts
      Permissions apt_keys[basename(folder)] {
        path       = "${folder}/*"
        kind       = "file"
        max_mode   = "0644"
        owner      = "root"
        group      = "root"
        if_missing = "pass"
        controls   = cis.of("apt_key_files")
      }
    }

    /// Only root can change apt's sources
    Permissions apt_sources {
      path       = "/etc/apt/sources.list.d/*"
      kind       = "file"
      max_mode   = "0644"
      owner      = "root"
      group      = "root"
      if_missing = "pass"
      controls   = cis.of("apt_source_files")
    }

    /// Ordinary users cannot read apt's passwords
    Permissions apt_passwords {
      path       = "/etc/apt/auth.conf.d/*"
      kind       = "file"
      max_mode   = "0640"
      owner      = "root"
      group      = "root"
      if_missing = "pass"
      controls   = cis.of("apt_password_files")
    }

    if level == 2 {
      /// apt installs only what a package needs
      File apt_extras {
        path       = "/etc/apt/apt.conf.d/60-dscc-no-extras"
        content    = "APT::Install-Recommends \"0\";\nAPT::Install-Suggests \"0\";\n"
        mode       = "0644"
        audit_only = risks.unless_enforced("recommended_packages", enforce)
        controls   = cis.of("apt_disable_weak_dependencies")
      }
    }
  }

  if machine.is_red_hat {
    let unsigned = machine.matching(fact.glob("/etc/yum.repos.d/*.repo"), '(?mi)^\s*gpgcheck\s*=\s*(0|no|false|off)\b')

    /// dnf checks the signatures of packages
    Setting signatures {
      path     = "/etc/dnf/dnf.conf"
      format   = "ini"
      section  = "main"
      key      = "gpgcheck"
      value    = 1
      accept   = lower(actual) in ["true", "yes"]
      controls = cis.of("ensure_gpgcheck_globally_activated")
    }

    /// No repository is excused from signatures
    Check signed_repositories {
      assert   = unsigned == []
      message  = machine.but_for("No repository turns gpgcheck off", unsigned)
      controls = cis.of("ensure_gpgcheck_never_disabled")
    }

    if level == 2 {
      /// dnf installs only what a package needs
      Setting dnf_extras {
        path       = "/etc/dnf/dnf.conf"
        format     = "ini"
        section    = "main"
        key        = "install_weak_deps"
        value      = 0
        accept     = lower(actual) in ["false", "no"]
        audit_only = risks.unless_enforced("recommended_packages", enforce)
        controls   = cis.of("disable_weak_deps")
      }
    }
  }
}
