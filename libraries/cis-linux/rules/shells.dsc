// What a shell starts with: its umask, its time limit and root's PATH.

import "../controls.dsc" as cis
import "../machine.dsc" as machine

let shared = machine.is_debian ? "/etc/bash.bashrc" : "/etc/bashrc"
let of_root = ["/root/.bash_profile", "/root/.bashrc", "/root/.profile"]
let start_up = ["/etc/profile", shared] + fact.glob("/etc/profile.d/*.sh") + of_root

let weak_digits = '(0?[0-7]?([0145][0-7]|[0-7][0-6])|[0-7])\b'
let weak_letters = '([ugoa]*[-+=][rwx]*,)*(([ugoa]*[oa][ugoa]*)?[+=][rwx]|u?gu?[+=][rx]*w)[-+=,ugoarwx]*'

/// A umask that lets the group write, or lets others do anything.
let weak_umask = '^([^#]*\bumask\s+(?:-S\s+)?)' + "(${weak_digits}|${weak_letters})"

let assigned_path = '(?m)(^|[\s;])(PATH|secure_path)\s*=\s*[^\s;]+'

let path_files = start_up + ["/etc/environment", "/etc/login.defs", "/etc/sudoers"]

fn paths(file: path): list<string> = [
  for found in find_all(machine.settings_of(file), assigned_path)
    if !matches(found, '[({`]'): replace_matches(found, '^[^=]*=\s*|["\x27]', "")
]

/// The folders that a file puts on root's PATH. What is computed, or is in the home, cannot be followed.
fn searched(file: path): list<string> =
  unique(flatten([for path in paths(file): [for it in split(path, ":") if !matches(it, '^[$~]'): it]]))

/// Distributions list these whether or not snap is installed.
let for_snaps = ["/snap/bin", "/var/lib/snapd/snap/bin"]

fn is_closed(folder: path): bool = fact.file(folder).kind == "directory" && fact.file(folder).owner == "root"
  && matches(fact.file(folder).mode ?? "", '[0145][0145]$')

fn is_safe(folder: string): bool = starts_with(folder, "/") && !(".." in folder)
  && (is_closed(folder) || folder in for_snaps && !fact.file(folder).exists)

fn time_limits(file: path): list<int> =
  [for it in find_all(machine.settings_of(file), '\bTMOUT=["\x27]?\d{1,9}'): int(find_all(it, '\d+')[0])]

component Rules {
  idle_seconds: int

  /// Other users cannot read what a user creates
  Setting umask {
    path       = "/etc/login.defs"
    key        = "UMASK"
    value      = "027"
    accept     = actual == "077"
    depends_on = [umask_applied]
    controls   = cis.of("accounts_umask_etc_login_defs")
  }

  /// Logins take their umask from login.defs
  Pam umask_applied {
    service  = machine.is_debian ? "common-session" : "postlogin"
    type     = "session"
    module   = "pam_umask.so"
    control  = "optional"
    controls = cis.of("accounts_umask_etc_login_defs")
  }

  for file in start_up {
    /// No start-up file sets a weaker umask
    Replace weaker[file] {
      path       = file
      match      = weak_umask
      with       = "$1027"
      if_missing = "pass"
      controls   = cis.of("accounts_umask_etc_profile accounts_umask_root")
    }
  }

  for name, file in { login = "/etc/profile.d/dscc-umask.sh", interactive = shared } {
    /// Shells set that umask too
    Line shell_umask[name] {
      path     = file
      line     = machine.line_or(file, '(?m)^umask 0?[0-7][2367]7$', "umask 027")
      controls = cis.of("accounts_umask_etc_profile accounts_umask_etc_bashrc")
    }
  }

  /// An idle shell ends, and its user cannot prevent that
  File idle {
    path     = "/etc/profile.d/dscc-idle.sh"
    content  = """
      # dash has neither TMOUT nor typeset. The subshell fails if TMOUT is already read-only.
      if command -v typeset >/dev/null && (TMOUT=1) 2>/dev/null; then
        typeset -xr TMOUT=${idle_seconds}
      fi
      """
    owner    = "root"
    mode     = "0644"
    controls = cis.of("accounts_tmout")
  }

  // A report hides whatever comes from a file that is not public. With a rule for each file, it still names the file.
  for file in start_up {
    /// No start-up file lets a shell idle for longer
    Check no_longer[file] {
      assert   = !any([for limit in time_limits(file): limit == 0 || limit > idle_seconds])
      message  = "Each TMOUT is from 1 to ${idle_seconds}"
      controls = cis.of("accounts_tmout")
    }
  }

  for file in path_files {
    let unsafe = [for folder in searched(file) if !is_safe(folder): "\"${folder}\""]

    /// Only root can put programs on root's PATH
    Check root_path[file] {
      assert   = unsafe == []
      message  = machine.but_for("Each folder on the PATH exists, is absolute, and is for root alone to write", unsafe)
      controls = cis.of("root_path_no_dot")
    }
  }
}
