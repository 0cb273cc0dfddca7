// The modules that check, count and store passwords.

import "../controls.dsc" as cis
import "../machine.dsc" as machine

let weak_hashes = ["bigcrypt", "blowfish", "md5", "sha256"]

component Rules {
  remembered: int

  if machine.is_debian {
    // Without cracklib's dictionary, the checker would refuse every password.
    /// PAM and its checker of passwords are installed
    Package installed {
      names    = ["cracklib-runtime", "libpam-modules", "libpam-pwquality", "libpam-runtime"]
      controls = cis.of("package_pam_pwquality_installed package_pam_modules_installed package_pam_runtime_installed")
    }

    /// New passwords are checked for quality
    Pam checked {
      profile    = "pwquality"
      depends_on = [installed]
      controls   = cis.of("accounts_password_pam_pwquality_enabled")
    }

    /// A password that fails that check is refused
    Pam check_binds {
      service    = "common-password"
      type       = "password"
      module     = "pam_pwquality.so"
      control    = "requisite"
      before     = "pam_unix.so"
      depends_on = [checked]
      controls   = cis.of("accounts_password_pam_pwquality_enabled")
    }

    /// PAM has a profile for remembering passwords
    File history_profile {
      path     = "/usr/share/pam-configs/dscc-history"
      content  = template("../pam/dscc-history", { remembered = remembered })
      mode     = "0644"
      controls = cis.of("accounts_password_pam_pwhistory_enabled")
    }

    /// Old passwords are remembered
    Pam history {
      profile    = "dscc-history"
      depends_on = [history_profile, checked]
      controls   = cis.of("accounts_password_pam_pwhistory_enabled")
    }

    /// Nobody, not even root, can set a recent password again
    Pam no_reuse {
      service    = "common-password"
      type       = "password"
      module     = "pam_pwhistory.so"
      control    = "requisite"
      includes   = ["remember=${remembered}", "enforce_for_root", "use_authtok"]
      before     = "pam_unix.so"
      depends_on = [history]
      controls   = cis.of("accounts_password_pam_pwhistory_remember accounts_password_pam_pwhistory_enforce_root")
        + cis.of("accounts_password_pam_pwhistory_use_authtok")
    }

    /// PAM has a profile for lockouts
    File locked_out_profile {
      path     = "/usr/share/pam-configs/dscc-lockout"
      content  = file("../pam/dscc-lockout")
      mode     = "0644"
      controls = cis.of("accounts_passwords_pam_faillock_enabled")
    }

    /// An account that is locked out cannot log in
    Pam locked_out {
      profile    = "dscc-lockout"
      depends_on = [locked_out_profile]
      controls   = cis.of("accounts_passwords_pam_faillock_enabled")
    }

    // OpenSCAP wants an `authsucc` rule. A login that reached one would skip later modules, such as a second factor, so
    // it stands behind pam_deny. The rule in the account stack clears the count instead.
    /// PAM has a profile for counting failed logins
    File failures_profile {
      path     = "/usr/share/pam-configs/dscc-failures"
      content  = file("../pam/dscc-failures")
      mode     = "0644"
      controls = cis.of("accounts_passwords_pam_faillock_enabled")
    }

    /// Failed logins are counted
    Pam failures {
      profile    = "dscc-failures"
      depends_on = [failures_profile, locked_out]
      controls   = cis.of("accounts_passwords_pam_faillock_enabled")
    }

    for stack in ["auth", "account", "session"] {
      /// Local accounts are checked, and an empty password lets nobody in
      Pam local[stack] {
        service  = "common-${stack}"
        type     = stack
        module   = "pam_unix.so"
        excludes = ["nullok", "nullok_secure"]
        controls = cis.of("accounts_password_pam_unix_enabled no_empty_passwords_unix")
      }
    }

    /// The password that was checked is the one that is stored, with a strong hash
    Pam stored {
      service    = "common-password"
      type       = "password"
      module     = "pam_unix.so"
      includes   = ["use_authtok", "yescrypt"]
      excludes   = weak_hashes + ["sha512", "nullok", "remember"]
      depends_on = [checked]
      controls   = cis.of("set_password_hashing_algorithm_systemauth accounts_password_pam_unix_authtok")
        + cis.of("accounts_password_pam_unix_no_remember")
    }
  } else {
    let history = "/etc/security/pwhistory.conf"

    /// PAM, authselect and the checker of passwords are installed
    Package authselect {
      names    = ["authselect", "libpwquality", "pam"]
      controls = cis.of("package_pam_pwquality_installed package_pam_installed package_authselect_installed")
    }

    /// authselect counts failed logins and locks accounts out
    Pam with_lockout {
      profile    = "with-faillock"
      depends_on = [authselect]
      controls   = cis.of("accounts_passwords_pam_faillock_enabled")
    }

    /// authselect remembers old passwords
    Pam with_history {
      profile    = "with-pwhistory"
      depends_on = [authselect]
      controls   = cis.of("accounts_password_pam_pwhistory_enabled")
    }

    /// authselect lets no empty password in
    Pam without_empty {
      profile    = "without-nullok"
      depends_on = [authselect]
      controls   = cis.of("no_empty_passwords_unix")
    }

    /// A recent password cannot be set again
    Setting history_length {
      path     = history
      format   = "ini"
      key      = "remember"
      value    = remembered
      accept   = int(actual) >= remembered
      controls = cis.of("accounts_password_pam_pwhistory_remember")
    }

    /// Not even root can set a recent password again
    Line history_for_root {
      path     = history
      line     = "enforce_for_root"
      controls = cis.of("accounts_password_pam_pwhistory_enforce_root")
    }

    // authselect writes these files, so dscc only judges them.
    for service in ["system-auth", "password-auth"] {
      /// The stack checks new passwords for quality
      Pam stack_checks[service] {
        service  = service
        type     = "password"
        module   = "pam_pwquality.so"
        controls = cis.of("accounts_password_pam_pwquality_enabled")
      }

      /// The stack stores the password that was checked, with a strong hash
      Pam stack_stores[service] {
        service  = service
        type     = "password"
        module   = "pam_unix.so"
        includes = ["use_authtok"]
        excludes = weak_hashes + ["remember"]
        controls = cis.of("set_password_hashing_algorithm_systemauth accounts_password_pam_unix_authtok")
          + cis.of("accounts_password_pam_unix_no_remember")
      }
    }
  }
}
