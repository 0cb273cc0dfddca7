// The local users and groups.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

let shells = words(machine.settings_of("/etc/shells"))
let group_ids = [for group in fact.groups: group.gid]
let service_accounts = [for user in fact.users if user.uid > 0 && user.uid < fact.uid_min: user]

/// The accounts whose shell is the one program that they are for.
let single_purpose = ["halt", "shutdown", "sync"]

fn repeated(items: list<string>): list<string> = len(unique(items)) == len(items)
  ? []
  : [for item in unique(items) if len([for other in items if other == item: other]) > 1: item]

component Rules {
  level: int(1..2)
  enforce: list<risks.Risk>

  let other_roots = [for user in fact.users if user.uid == 0 && user.name != "root": user.name]
  let system_users = single_purpose + ["root", "operator"]
  let in_root_group = [for user in fact.users if user.gid == 0 && !(user.name in system_users): user.name]
  let other_root_groups = [for group in fact.groups if group.gid == 0 && group.name != "root": group.name]
  let groupless = [for user in fact.users if !(user.gid in group_ids): user.name]
  let entries = lines(machine.settings_of("/etc/passwd"))
  let unshadowed = [for entry in entries if !matches(entry, '^$|^[^:]*:[x*]:'): split(entry, ":")[0]]
  let twice = {
    user_id    = repeated([for user in fact.users: string(user.uid)])
    user_name  = repeated([for user in fact.users: user.name])
    group_id   = repeated([for id in group_ids: string(id)])
    group_name = repeated([for group in fact.groups: group.name])
  }

  /// Only root has user id 0
  Check one_root {
    assert   = other_roots == []
    message  = machine.but_for("No other account has user id 0", other_roots)
    controls = cis.of("accounts_no_uid_except_zero")
  }

  /// Root's primary group is group 0
  User root { name = "root", group = "0", controls = cis.of("accounts_root_gid_zero") }

  /// Group 0 is no other user's primary group
  Check root_group_users {
    assert   = in_root_group == []
    message  = machine.but_for("No other account has the primary group 0", in_root_group)
    controls = cis.of("accounts_root_gid_zero")
  }

  /// Only the root group has group id 0
  Check one_root_group {
    assert   = other_root_groups == []
    message  = machine.but_for("No other group has the id 0", other_root_groups)
    controls = cis.of("groups_no_zero_gid_except_root")
  }

  /// No two users share an id
  Check user_ids {
    assert   = twice.user_id == []
    message  = machine.but_for("Each user id is in /etc/passwd once", twice.user_id)
    controls = cis.of("account_unique_id")
  }

  /// No two users share a name
  Check user_names {
    assert   = twice.user_name == []
    message  = machine.but_for("Each name is in /etc/passwd once", twice.user_name)
    controls = cis.of("account_unique_name")
  }

  /// No two groups share an id
  Check unique_group_ids {
    assert   = twice.group_id == []
    message  = machine.but_for("Each group id is in /etc/group once", twice.group_id)
    controls = cis.of("group_unique_id")
  }

  /// No two groups share a name
  Check group_names {
    assert   = twice.group_name == []
    message  = machine.but_for("Each name is in /etc/group once", twice.group_name)
    controls = cis.of("group_unique_name")
  }

  /// Every user's primary group exists
  Check primary_groups {
    assert   = groupless == []
    message  = machine.but_for("Each user's group id is in /etc/group", groupless)
    controls = cis.of("gid_passwd_group_same")
  }

  /// No password is kept in /etc/passwd, which everybody can read
  Check shadowed {
    assert   = unshadowed == []
    message  = machine.but_for("Each account's password is in /etc/shadow", unshadowed)
    controls = cis.of("accounts_password_all_shadowed")
  }

  if machine.is_debian {
    /// Nobody can read password hashes through the shadow group
    Group shadow { name = "shadow", members = [], controls = cis.of("ensure_shadow_group_empty") }
  }

  // Root is always among these, so that a machine with nothing to lock still passes each rule.
  for user in [for user in fact.users if user.uid == 0 || fact.passwords[user.name] != "locked": user] {
    let password = fact.passwords[user.name]
    let has_no_shell = user.uid > 0 && (user.shell in machine.no_login_shells || !(user.shell in shells))

    /// An account that has an empty password is locked
    User no_password[user.name] {
      name     = user.name
      locked   = password == "empty" ? true : null
      controls = cis.of("no_empty_passwords_etc_shadow ensure_root_access_controlled")
    }

    /// An account that has no login shell is locked
    User no_shell[user.name] {
      name       = user.name
      locked     = has_no_shell ? true : null
      audit_only = risks.unless_enforced("service_shells", enforce)
      controls   = cis.of("no_invalid_shell_accounts_unlocked")
    }
  }

  for user in [for user in service_accounts if !(user.name in single_purpose): user] {
    /// A service's account has no shell
    User service[user.name] {
      name       = user.name
      shell      = basename(user.shell) == "nologin" ? user.shell : "/usr/sbin/nologin"
      audit_only = risks.unless_enforced("service_shells", enforce)
      controls   = cis.of("no_shelllogin_for_systemaccounts")
    }
  }

  if level == 2 {
    /// nologin does not count as a login shell
    Line no_nologin {
      path     = "/etc/shells"
      match    = '^[^#]*/nologin\s*$'
      state    = "absent"
      controls = cis.of("no_nologin_in_shells")
    }
  }
}
