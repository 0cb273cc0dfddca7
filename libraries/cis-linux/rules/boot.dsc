// The boot loader and the kernel's arguments.

import "../controls.dsc" as cis
import "../machine.dsc" as machine

let menus = fact.glob("/boot/grub*/grub.cfg")
let hashed_password = '(?m)^\s*(password_pbkdf2\s+\S+\s+|GRUB2_PASSWORD=)grub\.pbkdf2\.'

component Rules {
  level: int(1..2)
  password_hash: string?

  if menus != [] {
    if machine.is_debian {
      /// The kernel starts with AppArmor on
      KernelArgument apparmor { name = "apparmor", value = "1", controls = cis.of("grub2_enable_apparmor") }

      /// AppArmor is the kernel's security module
      KernelArgument security_module {
        name     = "security"
        value    = "apparmor"
        controls = cis.of("grub2_enable_apparmor")
      }
    } else {
      for name in ["selinux", "enforcing"] {
        /// No argument of the kernel turns SELinux off
        KernelArgument selinux[name] {
          name     = name
          value    = "0"
          state    = "absent"
          controls = cis.of("grub2_enable_selinux")
        }
      }
    }

    if level == 2 {
      /// What starts before the audit daemon is audited too
      KernelArgument audit { name = "audit", value = "1", controls = cis.of("grub2_audit_argument") }

      /// The kernel holds enough audit records until the daemon starts
      KernelArgument audit_backlog {
        name     = "audit_backlog_limit"
        value    = "8192"
        accept   = int(actual) >= 8192
        controls = cis.of("grub2_audit_backlog_limit_argument")
      }
    }

    if password_hash != null {
      /// The boot loader's password is given as a hash
      Check hash {
        assert   = matches(password_hash, '^grub\.pbkdf2\.sha512\.\d+\.[0-9A-F]+\.[0-9A-F]+$')
        message  = "`boot_password_hash` is the last word that grub-mkpasswd-pbkdf2 prints"
        controls = cis.of("grub2_password")
      }

      if machine.is_debian {
        // It comes first, or the machine would wait for the password at every boot.
        /// The machine still boots unattended
        Replace unattended {
          path     = "/etc/grub.d/10_linux"
          match    = '^CLASS="'
          with     = 'CLASS="--unrestricted '
          unless   = '--unrestricted'
          controls = cis.of("grub2_password")
        }

        /// GRUB is given the password
        File password {
          path       = "/etc/grub.d/01_dscc_password"
          content    = "#!/bin/sh\necho 'set superusers=\"root\"'\necho 'password_pbkdf2 root ${password_hash}'\n"
          owner      = "root"
          mode       = "0700"
          depends_on = [hash, unattended]
          controls   = cis.of("grub2_password")
        }

        /// GRUB's menu has been made with the password
        Command menu { run = ["update-grub"], run_on = [unattended, password], controls = cis.of("grub2_password") }
      } else {
        /// GRUB's file of users has the password
        File users {
          path       = "/boot/grub2/user.cfg"
          content    = "GRUB2_PASSWORD=${password_hash}\n"
          owner      = "root"
          mode       = "0600"
          depends_on = [hash]
          controls   = cis.of("grub2_password")
        }
      }
    }

    /// Changing how the machine boots takes a password
    Check protected {
      assert   = machine.matching(menus, '(?m)^\s*set\s+superusers="?\w') != []
        && machine.matching(menus + fact.glob("/boot/grub*/user.cfg"), hashed_password) != []
      message  = "GRUB has a superuser with a password, which `boot_password_hash` would set"
      controls = cis.of("grub2_password")
    }

    /// Only root can read or change the boot loader's settings
    Permissions settings {
      path       = "/boot/grub*/*.cfg"
      max_mode   = "0600"
      owner      = "root"
      group      = "root"
      if_missing = "pass"
      controls   = cis.of("file_permissions_grub2_cfg")
    }
  }
}
