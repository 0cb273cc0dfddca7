// People's home folders.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

/// A home may hold what `Permissions` would take for a pattern.
fn exactly(folder: string): string = replace_matches(folder, '[*?\[]', "[$0]")

/// An account whose home is a folder of the system must not be given that folder.
fn has_own_home(name: string, home: string): bool = matches(home, '^/home/.') || basename(home) == name

component Rules {
  enforce: list<risks.Risk>

  let homeless = [
    for user in machine.people
      if !has_own_home(user.name, user.home) || fact.file(user.home).kind != "directory": user.name
  ]
  let housed = [for user in machine.people if has_own_home(user.name, user.home): user]
  let folders = unique(["/root"] + [for user in housed: user.home] + fact.glob("/home/*"))
  let left = flatten([for name in [
    ".forward",
    ".netrc",
    ".rhosts",
  ]: flatten([for folder in folders: fact.glob("${exactly(folder)}/${name}")])])

  /// Each person has a home of their own
  Check exist {
    assert   = homeless == []
    message  = machine.but_for("Each home exists, and is in /home or is named after its user", homeless)
    controls = cis.of("accounts_user_interactive_home_directory_exists")
  }

  for user in housed {
    let home = exactly(user.home)

    /// Other users cannot enter a person's home
    Permissions closed[user.name] {
      path       = home
      max_mode   = "0750"
      if_missing = "pass"
      controls   = cis.of("file_permissions_home_directories")
    }

    /// Each home is its user's
    Permissions owned[user.name] {
      path       = home
      owner      = user.name
      group      = string(user.gid)
      if_missing = "pass"
      audit_only = risks.unless_enforced("ownership", enforce)
      controls   = cis.of("file_ownership_home_directories")
    }

    /// Only its owner can change a start-up file, and strangers cannot read it
    Permissions dot_files[user.name] {
      path       = "${home}/.*"
      kind       = "file"
      max_mode   = "0740"
      if_missing = "pass"
      controls   = cis.of("file_permission_user_init_files")
    }

    /// Each start-up file is its user's
    Permissions dot_files_owned[user.name] {
      path       = "${home}/.*"
      kind       = "file"
      owner      = user.name
      group      = string(user.gid)
      if_missing = "pass"
      audit_only = risks.unless_enforced("ownership", enforce)
      controls   = cis.of("accounts_user_dot_user_ownership")
    }

    // With a wildcard, a link that the user has put there is not followed.
    /// Only its owner can read a shell's history
    Permissions history[user.name] {
      path       = "${home}/.*sh_history"
      kind       = "file"
      max_mode   = "0600"
      if_missing = "pass"
      controls   = cis.of("file_permission_user_bash_history")
    }
  }

  /// A new home starts with such start-up files
  Permissions skeleton {
    path       = "/etc/skel/.*"
    kind       = "file"
    max_mode   = "0740"
    if_missing = "pass"
    controls   = cis.of("file_permission_user_init_files")
  }

  /// A new home is closed to other users
  Setting new_homes {
    path     = "/etc/login.defs"
    key      = "HOME_MODE"
    value    = "0750"
    accept   = actual in ["0700", "700", "750"]
    controls = cis.of("file_permissions_home_directories")
  }

  // It only audits, since these are the users' own files.
  /// No home has a file that forwards mail, keeps passwords or trusts a host
  Check no_trust_files {
    assert   = left == []
    message  = machine.but_for("There is no .forward, .netrc or .rhosts", left)
    controls = cis.of("no_forward_files no_netrc_files no_rsh_trust_files")
  }

  /// No remote host is trusted through /etc/hosts.equiv
  File trusted_hosts { path = "/etc/hosts.equiv", state = "absent", controls = cis.of("no_rsh_trust_files") }
}
