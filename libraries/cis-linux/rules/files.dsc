// Who can read and change the files that matter.

import "../controls.dsc" as cis
import "../machine.dsc" as machine

component Rules {
  unchecked: list<path>

  fn checked(paths: list<string>): list<string> =
    [for path in paths if !any([for folder in unchecked: starts_with("${path}/", "${folder}/")]): path]

  let open_files = checked(fact.loose_paths.open_files)
  let open_folders = checked(fact.loose_paths.open_folders)
  let no_owner = checked(fact.loose_paths.no_owner)
  let no_group = checked(fact.loose_paths.no_group)

  for file, row in {
    "passwd"  = "etc_passwd"
    "passwd-" = "backup_etc_passwd"
    "group"   = "etc_group"
    "group-"  = "backup_etc_group"
    "shells"  = "etc_shells"
  } {
    /// Only root can change a list of users, groups or shells
    Permissions public[file] {
      path       = "/etc/${file}"
      max_mode   = "0644"
      owner      = "root"
      group      = "root"
      if_missing = ends_with(file, "-") ? "pass" : "fail"
      controls   = cis.of("file_permissions_${row}")
    }
  }

  for file, row in {
    "shadow"   = "etc_shadow"
    "shadow-"  = "backup_etc_shadow"
    "gshadow"  = "etc_gshadow"
    "gshadow-" = "backup_etc_gshadow"
  } {
    /// Ordinary users cannot read password hashes
    Permissions private[file] {
      path       = "/etc/${file}"
      max_mode   = machine.is_debian ? "0640" : "0000"
      owner      = "root"
      group      = machine.is_debian ? "shadow" : "root"
      if_missing = file == "shadow" ? "fail" : "pass"
      controls   = cis.of("file_permissions_${row}")
    }
  }

  /// Only root can read the hashes of old passwords
  Permissions old_passwords {
    path       = "/etc/security/opasswd*"
    max_mode   = "0600"
    owner      = "root"
    group      = "root"
    if_missing = "pass"
    controls   = cis.of("file_permissions_etc_security_opasswd")
  }

  // These only audit: what is right for each path takes knowing what it is for.
  /// No file can be changed by everybody
  Check no_open_files {
    assert   = open_files == []
    message  = machine.but_for("No file is writable by all", open_files)
    controls = cis.of("file_permissions_unauthorized_world_writable")
  }

  /// Users cannot delete each other's files in a shared folder
  Check sticky_folders {
    assert   = open_folders == []
    message  = machine.but_for("Each folder that is writable by all has the sticky bit", open_folders)
    controls = cis.of("file_permissions_unauthorized_world_writable")
  }

  /// Every file has an owner
  Check owners {
    assert   = no_owner == []
    message  = machine.but_for("Each file's user exists", no_owner)
    controls = cis.of("no_files_unowned_by_user")
  }

  /// Every file has a group
  Check groups {
    assert   = no_group == []
    message  = machine.but_for("Each file's group exists", no_group)
    controls = cis.of("file_permissions_ungroupowned")
  }
}
