let by_people = "-F auid>=${fact.uid_min} -F auid!=unset"

let watched = {
  apparmor = ["/etc/apparmor", "/etc/apparmor.d"]
  clock    = ["/etc/localtime"]
  identity = ["/etc/group", "/etc/gshadow", "/etc/passwd", "/etc/security/opasswd", "/etc/shadow"]
  network  = ["/etc/hosts", "/etc/issue", "/etc/issue.net", "/etc/netplan", "/etc/network", "/etc/networks"]
  session  = ["/var/log/btmp", "/var/log/faillog", "/var/log/lastlog", "/var/log/wtmp", "/var/run/utmp"]
  sudoers  = ["/etc/sudoers", "/etc/sudoers.d"]
}

let opening = "-S creat,ftruncate,open,openat,truncate"
let calls = [
  "-S socket -F a0=2 -k ipv4_socket",
  "-S connect -F a2=16 -k ipv4_connection",
  "-S execve -C euid!=uid -F auid!=unset -k other_user",
  "-S adjtimex,clock_settime,settimeofday -k clock",
  "-S setdomainname,sethostname -k network",
  "${opening} -F exit=-EACCES ${by_people} -k denied",
  "${opening} -F exit=-EPERM ${by_people} -k denied",
  "-S chmod,fchmod,fchmodat ${by_people} -k permissions",
  "-S chown,fchown,fchownat,lchown ${by_people} -k permissions",
  "-S fremovexattr,fsetxattr,lremovexattr,lsetxattr,removexattr,setxattr ${by_people} -k permissions",
  "-S mount,umount2 ${by_people} -k mounts",
  "-S rename,renameat,unlink,unlinkat ${by_people} -k deletion",
  "-S delete_module,finit_module,init_module ${by_people} -k modules",
]

component Auditing {
  /// The audit daemon runs.
  Service daemon { name = "auditd", running = true, enabled = true }

  /// Changes to the system, denied access and network use are recorded.
  AuditRules events {
    // This replaces the distribution's own file, whose settings would otherwise load later and win.
    name       = "audit"
    rules      = flatten([
      ["-b 8192", "--backlog_wait_time 0", "-f 1"],
      flatten([for topic in entries(watched): [for path in topic.value: "-w ${path} -p wa -k ${topic.key}"]]),
      flatten([for arch in ["b64", "b32"]: [for call in calls: "-a always,exit -F arch=${arch} ${call}"]]),
    ])
    depends_on = [daemon]
  }

  /// Every run of a setuid or setgid program is recorded. The list is worked out afresh at each check.
  AuditRules privileged {
    name       = "privileged"
    rules      = [
      for path in fact.privileged_programs if !matches(path, '\s'):
        "-a always,exit -F path=${path} -F perm=x ${by_people} -k privileged"
    ]
    depends_on = [daemon]
  }

  /// No privileged program escapes those rules.
  Check nameable {
    assert  = !any([for path in fact.privileged_programs: matches(path, '\s')])
    message = "No setuid or setgid program has white space in its path, which an audit rule cannot hold"
  }

  /// The rules cannot change until the next boot.
  AuditRules lock { name = "zz-lock", rules = ["-e 2"], depends_on = [events, privileged] }
}
