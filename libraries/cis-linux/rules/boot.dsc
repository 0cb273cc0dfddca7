// The boot loader and the kernel's arguments.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

/// Red Hat 8 keeps the whole menu on the EFI partition, whose files have no modes of their own.
let efi_menus = machine.is_red_hat && compare_versions(fact.os.version, "9") < 0 ? fact.glob("/boot/efi/EFI/*/grub.cfg") : []
let menus = fact.glob("/boot/grub*/grub.cfg") + efi_menus
let hashed_password = '(?m)^\s*(password_pbkdf2\s+\S+\s+|GRUB2_PASSWORD=)grub\.pbkdf2\.'

fn users_of(menu: string): string = "${dirname(menu)}/user.cfg"

component Rules {
  level: int(1..2)
  enforce: list<risks.Risk>
  password_hash: string?

  // These turn on, at the next boot, a security module that somebody turned off.
  let risk = risks.unless_enforced("confinement", enforce)

  if menus != [] {
    if machine.is_debian {
      /// The kernel starts with AppArmor on
      KernelArgument apparmor {
        name       = "apparmor"
        value      = "1"
        audit_only = risk
        controls   = cis.of("grub2_enable_apparmor")
      }

      /// AppArmor is the kernel's security module
      KernelArgument security_module {
        name       = "security"
        value      = "apparmor"
        audit_only = risk
        controls   = cis.of("grub2_enable_apparmor")
      }
    } else {
      for name in ["selinux", "enforcing"] {
        /// No argument of the kernel turns SELinux off
        KernelArgument selinux[name] {
          name       = name
          value      = "0"
          state      = "absent"
          audit_only = risk
          controls   = cis.of("grub2_enable_selinux")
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
        // Each entry and submenu that GRUB's scripts make has that option, so the default one needs no password. A
        // submenu sees only what is exported.
        /// GRUB is given the password, and the machine still boots unattended
        File password {
          path       = "/etc/grub.d/01_dscc_password"
          content    = """
            #!/bin/sh
            cat <<'END'
            set superusers="root"
            export superusers
            password_pbkdf2 root ${password_hash}
            menuentry_id_option="--unrestricted $menuentry_id_option"
            END
            """
          owner      = "root"
          mode       = "0700"
          depends_on = [hash]
          controls   = cis.of("grub2_password")
        }

        /// GRUB's menu has been made with the password
        Command menu { run = ["update-grub"], run_on = [password], controls = cis.of("grub2_password") }
      } else {
        for menu in menus {
          /// GRUB's file of users has the password
          File users[dirname(menu)] {
            path       = users_of(menu)
            content    = "GRUB2_PASSWORD=${password_hash}\n"
            owner      = "root"
            mode       = menu in efi_menus ? null : "0600"
            depends_on = [hash]
            controls   = cis.of("grub2_password")
          }
        }
      }
    }

    let asking = machine.matching(menus, '(?m)^\s*set\s+superusers="?\w')

    /// Changing how the machine boots takes a password
    Check protected {
      assert   = asking != [] && all([for menu in asking: machine.matching([menu, users_of(menu)], hashed_password) != []])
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
