// Separate filesystems and their options.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

let mounted = {for it in fact.mounts: it.path => it.fstype}

component Rules {
  level: int(1..2)
  enforce: list<risks.Risk>

  /// Nothing in shared memory can be run, or act as a device
  Mount shared_memory {
    path     = "/dev/shm"
    options  = ["nodev", "noexec", "nosuid"]
    remount  = true
    controls = cis.of("partition_for_dev_shm mount_option_dev_shm_nodev")
      + cis.of("mount_option_dev_shm_noexec mount_option_dev_shm_nosuid")
  }

  // A disk that is already there, or that fstab names, stays.
  let needs_tmp = !("/tmp" in mounted) && !matches(machine.settings_of("/etc/fstab"), '(?m)^\s*\S+\s+/tmp/?\s+')

  /// /tmp is a filesystem of its own, from which nothing can be run
  Mount tmp {
    path       = "/tmp"
    source     = needs_tmp ? "tmpfs" : null
    fstype     = needs_tmp ? "tmpfs" : null
    options    = ["nodev", "noexec", "nosuid"]
    remount    = true
    audit_only = risks.unless_enforced("tmp", enforce)
    controls   = cis.of("partition_for_tmp mount_option_tmp_noexec")
  }

  /// Nothing in a separate /var/tmp can be run
  Mount var_tmp {
    path       = "/var/tmp"
    options    = ["noexec"]
    remount    = true
    if_missing = "pass"
    audit_only = risks.unless_enforced("tmp", enforce)
    controls   = cis.of("mount_option_var_tmp_noexec")
  }

  for name in ["tmp", "home", "var", "var_tmp"] {
    /// A separate filesystem holds no devices or setuid programs
    Mount plain[name] {
      path       = "/${replace(name, "_", "/")}"
      options    = ["nodev", "nosuid"]
      remount    = true
      if_missing = "pass"
      controls   = cis.of("mount_option_${name}_nodev mount_option_${name}_nosuid")
    }
  }

  for name in ["var_log", "var_log_audit"] {
    /// A separate filesystem for logs holds no devices or programs
    Mount logs[name] {
      path       = "/${replace(name, "_", "/")}"
      options    = ["nodev", "noexec", "nosuid"]
      remount    = true
      if_missing = "pass"
      controls   = cis.of("mount_option_${name}_nodev mount_option_${name}_noexec mount_option_${name}_nosuid")
    }
  }

  if level == 2 {
    for name in ["home", "var", "var_tmp", "var_log", "var_log_audit"] {
      let folder = "/${replace(name, "_", "/")}"

      /// A folder that can fill up is a filesystem of its own
      Check separate[name] {
        assert   = folder in mounted
        message  = "${folder} is a mount point"
        controls = cis.of("partition_for_${name}")
      }
    }
  }
}
