// How passwords are chosen, how long they last, and how often they can be guessed at.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

let login_defs = "/etc/login.defs"
let quality = "/etc/security/pwquality.conf"
let lockout = "/etc/security/faillock.conf"

/// The accounts that have a password.
let holders = {for name, ageing in fact.password_ages if fact.passwords[name] == "set": name => ageing}

/// A limit that passes stays as it is.
fn at_most(actual: int, most: int): int = actual >= 0 && actual <= most ? actual : most

component Rules {
  level: int(1..2)
  enforce: list<risks.Risk>
  min_length: int
  max_days: int
  attempts: int
  lockout_seconds: int

  // useradd gives these limits to accounts without a password too, such as those of cloud-init and Azure's agent.
  let expiry = risks.unless_enforced("password_expiry", enforce)

  /// New passwords are long enough
  Setting length {
    path     = quality
    key      = "minlen"
    value    = min_length
    accept   = int(actual) >= min_length
    controls = cis.of("accounts_password_pam_minlen")
  }

  /// A new password differs from the old one in two characters or more
  Setting difference {
    path     = quality
    key      = "difok"
    value    = 2
    accept   = int(actual) >= 2
    controls = cis.of("accounts_password_pam_difok")
  }

  /// New passwords mix all four kinds of character
  Setting classes { path = quality, key = "minclass", value = 4, controls = cis.of("accounts_password_pam_minclass") }

  for kind, key in { digit = "dcredit", lower = "lcredit", upper = "ucredit", other = "ocredit" } {
    /// Each kind of character is required, and earns no credit towards the length
    Setting required[kind] {
      path     = quality
      key      = key
      value    = -1
      accept   = int(actual) < 0
      controls = cis.of("accounts_password_pam_minclass")
    }
  }

  /// New passwords repeat no character more than three times in a row
  Setting repeats {
    path     = quality
    key      = "maxrepeat"
    value    = 3
    accept   = int(actual) in [1, 2]
    controls = cis.of("accounts_password_pam_maxrepeat")
  }

  /// New passwords hold no run such as 1234
  Setting runs {
    path     = quality
    key      = "maxsequence"
    value    = 3
    accept   = int(actual) in [1, 2]
    controls = cis.of("accounts_password_pam_maxsequence")
  }

  /// New passwords are not words from a dictionary
  Setting dictionary {
    path     = quality
    key      = "dictcheck"
    value    = 1
    controls = cis.of("accounts_password_pam_dictcheck")
  }

  /// A weak password is refused, and not just warned about
  Setting refused { path = quality, key = "enforcing", value = 1, controls = cis.of("accounts_password_pam_enforcing") }

  /// Not even root can set a weak password
  Setting refused_for_root {
    path     = quality
    key      = "enforce_for_root"
    flag     = true
    controls = cis.of("accounts_password_pam_enforce_root")
  }

  /// A few failed logins lock an account out
  Setting lockout_count {
    path     = lockout
    key      = "deny"
    value    = attempts
    accept   = int(actual) >= 1 && int(actual) <= attempts
    controls = cis.of("accounts_passwords_pam_faillock_deny")
  }

  /// A lockout lasts long enough
  Setting lockout_time {
    path     = lockout
    key      = "unlock_time"
    value    = lockout_seconds
    accept   = actual in ["0", "never"] || int(actual) >= lockout_seconds
    controls = cis.of("accounts_passwords_pam_faillock_unlock_time")
  }

  /// The account tools store passwords with a strong hash
  Setting hashing {
    path     = login_defs
    key      = "ENCRYPT_METHOD"
    value    = machine.is_debian ? "YESCRYPT" : "SHA512"
    accept   = actual == "YESCRYPT"
    controls = cis.of("set_password_hashing_algorithm_logindefs")
  }

  /// New accounts must change their passwords regularly
  Setting max_age {
    path       = login_defs
    key        = "PASS_MAX_DAYS"
    value      = max_days
    accept     = int(actual) > 0 && int(actual) <= max_days
    audit_only = expiry
    controls   = cis.of("accounts_maximum_age_login_defs")
  }

  /// New accounts are warned a week before their passwords expire
  Setting warning {
    path     = login_defs
    key      = "PASS_WARN_AGE"
    value    = 7
    accept   = int(actual) >= 7
    controls = cis.of("accounts_password_warn_age_login_defs")
  }

  /// A new account is shut within 45 days of its password's end
  Setting inactive {
    path       = "/etc/default/useradd"
    format     = "shell"
    key        = "INACTIVE"
    value      = 45
    accept     = int(actual) >= 0 && int(actual) <= 45
    audit_only = expiry
    controls   = cis.of("account_disable_post_pw_expiration")
  }

  for name, it in holders {
    let limit = it.max_days < 1 ? max_days : at_most(it.max_days, max_days)

    // The owner of a younger password gets the week's warning.
    if (it.age_days ?? 0) + 7 < limit || limit == it.max_days && it.inactive_days in range(0, 46) {
      /// Each password expires, after a warning, and its account is shut if it is not changed
      User ageing[name] {
        name          = name
        max_days      = limit
        warn_days     = max(it.warn_days, 7)
        inactive_days = at_most(it.inactive_days, 45)
        audit_only    = expiry
        controls      = cis.of("accounts_password_set_max_life_existing accounts_set_post_pw_existing")
          + cis.of("accounts_password_warn_age_login_defs")
      }
    } else {
      /// A password that is already too old expires too
      User overdue[name] {
        name          = name
        max_days      = limit
        warn_days     = max(it.warn_days, 7)
        inactive_days = at_most(it.inactive_days, 45)
        audit_only    = risks.unless_enforced("old_passwords", enforce)
        controls      = cis.of("accounts_password_set_max_life_existing accounts_set_post_pw_existing")
      }
    }
  }

  let postdated = [for name, it in holders if (it.age_days ?? 0) < 0: name]

  /// No password's last change lies in the future
  Check changed_in_the_past {
    assert   = postdated == []
    message  = machine.but_for("Each password was changed today or earlier", postdated)
    controls = cis.of("accounts_password_last_change_is_in_past")
  }

  if level == 2 {
    /// A new account cannot change its password twice in a day
    Setting min_age {
      path     = login_defs
      key      = "PASS_MIN_DAYS"
      value    = 1
      accept   = int(actual) >= 1
      controls = cis.of("accounts_minimum_age_login_defs")
    }

    for name, it in holders {
      /// No password can be changed twice in a day
      User settled[name] {
        name     = name
        min_days = max(it.min_days, 1)
        controls = cis.of("accounts_password_set_min_life_existing")
      }
    }

    /// Failed logins lock root out too
    Setting root_lockout {
      path       = lockout
      key        = "root_unlock_time"
      value      = lockout_seconds
      accept     = int(actual) >= 60
      audit_only = risks.unless_enforced("root_lockout", enforce)
      controls   = cis.of("accounts_passwords_pam_faillock_root_unlock_time")
    }

    /// The lockout makes no exception for root
    Setting root_counted {
      path       = lockout
      key        = "even_deny_root"
      flag       = true
      audit_only = risks.unless_enforced("root_lockout", enforce)
      controls   = cis.of("accounts_passwords_pam_faillock_root_unlock_time")
    }
  }
}
