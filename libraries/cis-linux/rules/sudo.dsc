// sudo and su.

import "../controls.dsc" as cis
import "../machine.dsc" as machine

let sudoers = "/etc/sudoers"
let drop_ins = "/etc/sudoers.d"

fn read_in(folder: string): list<string> =
  [for file in fact.glob("${folder}/*") if matches(basename(file), '^[^.]*[^.~]$'): file]

let files = [sudoers] + read_in(drop_ins)

fn named_by(directive: string): string = replace(
  (capture(directive, 'include(?:dir)?\s+"?(.+?)/?"?\s*$') ?? [])[1] ?? directive,
  "%h",
  split(fact.hostname, ".")[0] ?? fact.hostname,
)

fn beside(file: string, name: string): string = starts_with(name, "/") ? name : "${dirname(file)}/${name}"

/// What these files include, apart from the files that have rules of their own.
fn included(including: list<string>): list<string> = difference(flatten([
  for file in including: flatten([
    for it in find_all(machine.text_of(file), '(?m)^[ \t]*[@#]include(dir)?[ \t]+\S.*'):
      matches(it, '^\s*.includedir') ? read_in(beside(file, named_by(it))) : [beside(file, named_by(it))]
  ])
]), files)

/// A file's settings and those of two levels of includes, with continued lines joined.
fn policy_of(file: string): string = join(
  [for it in [file] + included([file]) + included(included([file])): replace(machine.settings_of(it), "\\\n", " ")],
  "\n",
)

let key_only = "an administrator who has a key and no password, as Azure makes them, would lose sudo"

/// `Defaults` for one user, host or command that take back the terminal, the log or the limit of 15 minutes.
let weaker_defaults = '(?m)^\s*Defaults[:@>!].*(!\s*(use_pty|logfile)\b|timestamp_timeout\s*=\s*"?(-|1[6-9]|[2-9]\d|\d{3}))'

component Rules {
  level: int(1..2)

  /// sudo is installed
  Package installed {
    names    = ["sudo-ldap" in fact.packages ? "sudo-ldap" : "sudo"]
    controls = cis.of("package_sudo_installed")
  }

  /// Commands run by sudo get a terminal of their own
  Setting terminal {
    path       = sudoers
    key        = "use_pty"
    flag       = true
    depends_on = [installed]
    controls   = cis.of("sudo_add_use_pty")
  }

  /// Commands run by sudo are logged to a file
  Setting log {
    path       = sudoers
    key        = "logfile"
    value      = "/var/log/sudo.log"
    depends_on = [installed]
    controls   = cis.of("sudo_custom_logfile")
  }

  /// sudo's log cannot fill the disk
  File log_rotation {
    path     = "/etc/logrotate.d/dscc-sudo"
    content  = "/var/log/sudo.log {\n  monthly\n  rotate 12\n  compress\n  missingok\n  notifempty\n  su root root\n}\n"
    owner    = "root"
    mode     = "0644"
    controls = cis.of("sudo_custom_logfile")
  }

  /// sudo asks for the password again within 15 minutes
  Setting memory {
    path       = sudoers
    key        = "timestamp_timeout"
    value      = 15
    accept     = float(actual) >= 0.0 && float(actual) <= 15.0
    depends_on = [installed]
    controls   = cis.of("sudo_require_reauthentication")
  }

  // A report hides whatever comes from these files. With a rule for each, it still names the file.
  for file in files {
    /// No user or command is excused from those settings
    Check no_exceptions[file] {
      assert   = !matches(policy_of(file), weaker_defaults)
      message  = "No `Defaults` for a user, host or command weakens them"
      controls = cis.of("sudo_add_use_pty sudo_custom_logfile sudo_require_reauthentication")
    }

    /// sudo's check of the password is not turned off
    Check authenticates[file] {
      assert     = !matches(policy_of(file), '[\s,]!\s*authenticate\b')
      message    = "The file has no `!authenticate`"
      audit_only = key_only
      controls   = cis.of("sudo_remove_no_authenticate")
    }

    if level == 2 {
      /// sudo always needs a password
      Check passwords[file] {
        assert     = !matches(policy_of(file), '\bNOPASSWD\s*:')
        message    = "The file has no `NOPASSWD`"
        audit_only = key_only
        controls   = cis.of("sudo_require_authentication")
      }
    }
  }

  /// The group that may use su is empty
  Group su_group { name = "sugroup", system = true, members = [], controls = cis.of("ensure_pam_wheel_group_empty") }

  /// Only root and that group can use su
  Pam su {
    service    = "su"
    type       = "auth"
    module     = "pam_wheel.so"
    control    = "required"
    includes   = ["use_uid", "group=sugroup"]
    excludes   = ["deny", "trust", "root_only"]
    after      = "pam_rootok.so"
    depends_on = [su_group]
    controls   = cis.of("use_pam_wheel_group_for_su")
  }
}
