// The audit daemon and what it records. All of this is level 2.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

let settings = "/etc/audit/auditd.conf"
let is_x86 = fact.arch == "x86_64"
let by_people = "-F auid>=${fact.uid_min} -F auid!=unset"

/// Newer processors have only the successors of these system calls.
let only_on_x86 = ["chmod", "chown", "creat", "create_module", "lchown", "open", "query_module", "rename", "unlink"]

fn known(names: list<string>): string = join(is_x86 ? names : difference(names, only_on_x86), ",")

fn calls(names: list<string>, filter: string, key: string): list<string> = [
  for arch in is_x86 ? ["b64", "b32"] : ["b64"]:
    "-a always,exit -F arch=${arch} -S ${known(names)} ${filter}${filter == "" ? "" : " "}-k ${key}"
]

fn writes(paths: list<string>, key: string): list<string> = [for path in paths: "-w ${path} -p wa -k ${key}"]

fn runs(paths: list<string>, key: string): list<string> =
  [for path in paths: "-a always,exit -F path=${path} -F perm=x ${by_people} -k ${key}"]

component Rules {
  enforce: list<risks.Risk>

  let opening = ["creat", "open", "openat", "truncate", "ftruncate"]
  let network_files = ["/etc/issue", "/etc/issue.net", "/etc/hosts", "/etc/hostname", "/etc/networks"] + (machine.is_debian
    ? ["/etc/NetworkManager/", "/etc/network/", "/etc/netplan/"]
    : ["/etc/NetworkManager/", "/etc/sysconfig/network", "/etc/sysconfig/network-scripts/"])
  let login_files = ["/var/run/utmp", "/var/log/wtmp", "/var/log/btmp", "/var/log/lastlog", "/var/run/faillock"]
  let policies = machine.is_debian ? ["/etc/apparmor/", "/etc/apparmor.d/"] : ["/etc/selinux/", "/usr/share/selinux/"]
  let ownership = ["chmod", "fchmod", "fchmodat", "chown", "fchown", "fchownat", "lchown"]
  let attributes = ["setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"]
  let loading = ["init_module", "finit_module", "delete_module", "create_module", "query_module"]
  let account_files = [
    "/etc/group",
    "/etc/passwd",
    "/etc/gshadow",
    "/etc/shadow",
    "/etc/security/opasswd",
    "/etc/nsswitch.conf",
    "/etc/pam.conf",
    "/etc/pam.d/",
  ]

  /// The audit daemon is installed
  Package installed {
    names    = machine.is_debian ? ["audispd-plugins", "auditd"] : ["audit", "audit-libs"]
    controls = cis.of("package_audit_installed")
  }

  /// Audit logs hold at least 8 MB each
  Setting size {
    path       = settings
    key        = "max_log_file"
    value      = 8
    accept     = int(actual) >= 8
    depends_on = [installed]
    controls   = cis.of("auditd_data_retention_max_log_file")
  }

  /// Old audit logs are never deleted
  Setting kept {
    path       = settings
    key        = "max_log_file_action"
    value      = "keep_logs"
    accept     = lower(actual) == "keep_logs"
    audit_only = risks.unless_enforced("audit_space", enforce)
    depends_on = [installed]
    controls   = cis.of("auditd_data_retention_max_log_file_action")
  }

  /// Somebody is told when space for audit logs runs low
  Setting space_low {
    path       = settings
    key        = "space_left_action"
    value      = "email"
    accept     = lower(actual) in ["email", "exec", "single", "halt"]
    depends_on = [installed]
    controls   = cis.of("auditd_data_retention_space_left_action")
  }

  for key in ["admin_space_left_action", "disk_full_action"] {
    /// The machine stops when it has no more room for audit logs
    Setting no_space[key] {
      path       = settings
      key        = key
      value      = "halt"
      accept     = lower(actual) in ["halt", "single"]
      audit_only = risks.unless_enforced("audit_space", enforce)
      depends_on = [installed]
      controls   = cis.of("auditd_data_disk_full_action auditd_data_retention_admin_space_left_action")
    }
  }

  /// A failure to write an audit log is reported
  Setting disk_error {
    path       = settings
    key        = "disk_error_action"
    value      = "syslog"
    accept     = lower(actual) in ["syslog", "single", "halt"]
    depends_on = [installed]
    controls   = cis.of("auditd_data_disk_error_action")
  }

  /// The audit daemon runs with its current settings
  Service running {
    name       = "auditd"
    running    = true
    enabled    = true
    reload_on  = [size, space_low, disk_error] + ("audit_space" in enforce ? [kept, no_space] : [])
    depends_on = [installed]
    controls   = cis.of("service_auditd_enabled")
  }

  /// Changes to who may use sudo are audited
  AuditRules sudoers {
    name       = "50-cis-sudoers"
    rules      = writes(["/etc/sudoers", "/etc/sudoers.d/"], "sudoers")
    depends_on = [installed]
    controls   = cis.of("audit_rules_sysadmin_actions")
  }

  /// What is run as another user is audited
  AuditRules other_user {
    name       = "50-cis-other-user"
    rules      = calls(["execve"], "-C euid!=uid -F auid!=unset", "other_user")
    depends_on = [installed]
    controls   = cis.of("audit_rules_suid_auid_privilege_function")
  }

  /// Changes to sudo's log are audited
  AuditRules sudo_log {
    name       = "50-cis-sudo-log"
    rules      = writes(["/var/log/sudo.log"], "sudo_log")
    depends_on = [installed]
    controls   = cis.of("audit_sudo_log_events")
  }

  /// Changes to the clock are audited
  AuditRules clock {
    name       = "50-cis-clock"
    rules      = calls(["adjtimex", "settimeofday"], "", "clock") + calls(["clock_settime"], "-F a0=0x0", "clock")
      + writes(["/etc/localtime"], "clock")
    depends_on = [installed]
    controls   = cis.of("audit_rules_time_adjtimex")
  }

  /// Changes to the machine's name and network are audited
  AuditRules network {
    name       = "50-cis-network"
    rules      = calls(["sethostname", "setdomainname"], "", "network") + writes(network_files, "network")
    depends_on = [installed]
    controls   = cis.of("audit_rules_networkconfig_modification")
  }

  /// Each use of a setuid or setgid program is audited
  AuditRules privileged {
    name       = "50-cis-privileged"
    rules      = runs([for path in fact.privileged_programs if !matches(path, '\s'): path], "privileged")
    depends_on = [installed]
    controls   = cis.of("audit_rules_privileged_commands")
  }

  /// Refused attempts to open a file are audited
  AuditRules refusals {
    name       = "50-cis-refusals"
    rules      = flatten([for error in [
      "EACCES",
      "EPERM",
    ]: calls(opening, "-F exit=-${error} ${by_people}", "refusals")])
    depends_on = [installed]
    controls   = cis.of("audit_rules_unsuccessful_file_modification_open")
  }

  /// Changes to accounts are audited
  AuditRules accounts {
    name       = "50-cis-accounts"
    rules      = writes(account_files, "accounts") + runs(["/usr/sbin/usermod"], "accounts")
    depends_on = [installed]
    controls   = cis.of("audit_rules_usergroup_modification_passwd audit_rules_privileged_commands_usermod")
  }

  /// Changes to the owners, modes and attributes of files are audited
  AuditRules permissions {
    name       = "50-cis-permissions"
    rules      = calls(ownership, by_people, "permissions") + calls(attributes, by_people, "permissions")
      + runs(["/usr/bin/chacl", "/usr/bin/chcon", "/usr/bin/setfacl"], "permissions")
    depends_on = [installed]
    controls   = cis.of("audit_rules_dac_modification_chmod audit_rules_execution_chacl")
      + cis.of("audit_rules_execution_chcon audit_rules_execution_setfacl")
  }

  /// Mounts are audited
  AuditRules mounts {
    name       = "50-cis-mounts"
    rules      = calls(["mount"], by_people, "mounts")
    depends_on = [installed]
    controls   = cis.of("audit_rules_media_export")
  }

  /// Sessions and logins are audited
  AuditRules logins {
    name       = "50-cis-logins"
    rules      = writes(login_files, "logins")
    depends_on = [installed]
    controls   = cis.of("audit_rules_session_events audit_rules_login_events_lastlog")
  }

  /// Deleting and renaming files is audited
  AuditRules deletions {
    name       = "50-cis-deletions"
    rules      = calls(["rename", "renameat", "renameat2", "unlink", "unlinkat"], by_people, "deletions")
    depends_on = [installed]
    controls   = cis.of("audit_rules_file_deletion_events_unlink")
  }

  /// Changes to AppArmor's or SELinux's policy are audited
  AuditRules confinement {
    name       = "50-cis-confinement"
    rules      = writes(policies, "confinement")
    depends_on = [installed]
    controls   = cis.of("audit_rules_mac_modification_etc_apparmor")
  }

  /// Loading and unloading kernel modules is audited
  AuditRules modules {
    name       = "50-cis-modules"
    rules      = calls(loading, by_people, "modules") + runs(["/usr/bin/kmod"], "modules")
    depends_on = [installed]
    controls   = cis.of("audit_rules_kernel_module_loading_init")
  }

  /// The audit rules cannot be changed without a reboot
  AuditRules locked {
    name       = "99-cis-locked"
    rules      = ["-e 2"]
    depends_on = [installed]
    controls   = cis.of("audit_rules_immutable")
  }

  /// Ordinary users cannot enter the folder of audit logs
  Permissions log_folder {
    path        = "/var/log/audit"
    max_mode    = "0750"
    owner       = "root"
    group       = "root"
    also_groups = ["adm"]
    depends_on  = [installed]
    controls    = cis.of("directory_permissions_var_log_audit")
  }

  /// Ordinary users cannot read the audit logs
  Permissions logs {
    path        = "/var/log/audit/*"
    kind        = "file"
    max_mode    = "0640"
    owner       = "root"
    group       = "root"
    also_groups = ["adm"]
    if_missing  = "pass"
    controls    = cis.of("file_permissions_var_log_audit file_ownership_var_log_audit_stig")
      + cis.of("file_group_ownership_var_log_audit")
  }

  /// Ordinary users cannot read the audit settings
  Permissions configuration {
    path       = "/etc/audit"
    recursive  = true
    kind       = "file"
    max_mode   = "0640"
    owner      = "root"
    group      = "root"
    depends_on = [installed]
    controls   = cis.of("file_permissions_etc_audit_auditd file_ownership_audit_configuration")
      + cis.of("file_groupownership_audit_configuration")
  }

  for name in ["auditctl", "auditd", "augenrules", "aureport", "ausearch", "autrace"] {
    /// Only root can change the audit system's programs
    Permissions program[name] {
      path       = "/usr/sbin/${name}"
      max_mode   = "0755"
      owner      = "root"
      group      = "root"
      if_missing = "pass"
      controls   = cis.of("file_permissions_audit_binaries file_ownership_audit_binaries")
        + cis.of("file_groupownership_audit_binaries")
    }
  }
}
