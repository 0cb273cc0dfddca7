// The kernel's own protections, and its modules.

import "../controls.dsc" as cis
import "../risks.dsc" as risks

let core_dumps = "/etc/systemd/coredump.conf"

component Rules {
  level: int(1..2)
  enforce: list<risks.Risk>

  /// Programs are placed at random addresses
  Sysctl address_randomisation {
    key      = "kernel.randomize_va_space"
    value    = 2
    explicit = true
    controls = cis.of("sysctl_kernel_randomize_va_space")
  }

  /// Kernel addresses are hidden from ordinary users
  Sysctl pointers {
    key      = "kernel.kptr_restrict"
    value    = 1
    explicit = true
    accept   = int(actual) >= 1
    controls = cis.of("sysctl_kernel_kptr_restrict")
  }

  /// Only administrators can read the kernel's log
  Sysctl messages {
    key      = "kernel.dmesg_restrict"
    value    = 1
    explicit = true
    controls = cis.of("sysctl_kernel_dmesg_restrict")
  }

  /// A program can attach a debugger only to its own children
  Sysctl tracing {
    key        = "kernel.yama.ptrace_scope"
    value      = 1
    explicit   = true
    accept     = int(actual) >= 1
    if_missing = "pass"
    controls   = cis.of("sysctl_kernel_yama_ptrace_scope")
  }

  /// Users cannot make hard links to files that they cannot write
  Sysctl hard_links {
    key      = "fs.protected_hardlinks"
    value    = 1
    explicit = true
    controls = cis.of("sysctl_fs_protected_hardlinks")
  }

  /// Other users' links in shared folders are not followed
  Sysctl symbolic_links {
    key      = "fs.protected_symlinks"
    value    = 1
    explicit = true
    controls = cis.of("sysctl_fs_protected_symlinks")
  }

  /// Setuid programs leave no core dumps
  Sysctl setuid_dumps {
    key      = "fs.suid_dumpable"
    value    = 0
    explicit = true
    controls = cis.of("sysctl_fs_suid_dumpable")
  }

  /// Users' programs leave no core dumps
  Setting core_limit {
    path     = "/etc/security/limits.conf"
    key      = "* hard core"
    value    = 0
    controls = cis.of("disable_users_coredumps")
  }

  /// systemd stores no core dumps
  Setting core_storage {
    path     = core_dumps
    section  = "Coredump"
    key      = "Storage"
    value    = "none"
    controls = cis.of("coredump_disable_storage")
  }

  /// systemd reads no backtrace from a core dump
  Setting core_backtraces {
    path     = core_dumps
    section  = "Coredump"
    key      = "ProcessSizeMax"
    value    = 0
    controls = cis.of("coredump_disable_backtraces")
  }

  for name in ["cramfs", "freevxfs", "hfs", "hfsplus", "jffs2"] {
    /// A filesystem that servers do not use cannot be loaded
    KernelModule filesystem[name] {
      name     = name
      state    = "blocked"
      controls = cis.of("kernel_module_${name}_disabled")
    }
  }

  for name in ["atm", "can", "dccp", "rds", "sctp", "tipc"] {
    /// A network protocol that servers do not use cannot be loaded
    KernelModule protocol[name] { name = name, state = "blocked", controls = cis.of("kernel_module_${name}_disabled") }
  }

  /// USB storage devices cannot be used
  KernelModule usb_storage {
    name     = "usb-storage"
    state    = "blocked"
    controls = cis.of("kernel_module_usb-storage_disabled")
  }

  /// FireWire devices cannot be used
  KernelModule firewire {
    name     = "firewire-core"
    state    = "blocked"
    controls = cis.of("kernel_module_firewire-core_disabled")
  }

  if level == 2 {
    /// The overlay filesystem cannot be loaded
    KernelModule overlay {
      name       = "overlay"
      state      = "blocked"
      audit_only = risks.unless_enforced("container_filesystems", enforce)
      controls   = cis.of("kernel_module_overlayfs_disabled")
    }

    /// The squashfs filesystem cannot be loaded
    KernelModule squashfs {
      name       = "squashfs"
      state      = "blocked"
      audit_only = risks.unless_enforced("container_filesystems", enforce)
      controls   = cis.of("kernel_module_squashfs_disabled")
    }

    /// The UDF filesystem cannot be loaded
    KernelModule udf {
      name       = "udf"
      state      = "blocked"
      audit_only = risks.unless_enforced("udf", enforce)
      controls   = cis.of("kernel_module_udf_disabled")
    }
  }
}
