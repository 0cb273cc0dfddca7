// AppArmor and SELinux.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "../risks.dsc" as risks

component Rules {
  level: int(1..2)
  enforce: list<risks.Risk>

  if machine.is_debian {
    let loaded = lines(machine.text_of("/sys/kernel/security/apparmor/profiles"))
    // From version 4 on, AppArmor comes with unconfined profiles whose only job is to allow user namespaces.
    let is_new = compare_versions(fact.packages["apparmor"] ?? "0", "4") >= 0
    let unconfined = [for profile in loaded if ends_with(profile, "(unconfined)") && !is_new: profile]

    /// AppArmor and its tools are installed
    Package apparmor { names = ["apparmor", "apparmor-utils"], controls = cis.of("package_apparmor_installed") }

    /// AppArmor's profiles are loaded at boot
    Service profiles_at_boot {
      name       = "apparmor"
      enabled    = true
      depends_on = [apparmor]
      controls   = cis.of("all_apparmor_profiles_in_enforce_complain_mode")
    }

    /// AppArmor has profiles, and each enforces or complains
    Check profiles {
      assert   = loaded != [] && unconfined == []
      message  = machine.but_for("Profiles are loaded, and none is unconfined", unconfined)
      controls = cis.of("all_apparmor_profiles_in_enforce_complain_mode")
    }

    if fact.os.id == "debian" {
      /// An unconfined program cannot take on a profile to gain its rights
      Sysctl borrowed_profiles {
        key        = "kernel.apparmor_restrict_unprivileged_unconfined"
        value      = 1
        if_missing = "pass"
        controls   = cis.of("apparmor_restrict_unprivileged_unconfined")
      }
    }

    if level == 2 {
      let complaining = [for profile in loaded if ends_with(profile, "(complain)"): profile]

      /// Every AppArmor profile enforces
      Check enforced {
        assert   = complaining == []
        message  = machine.but_for("No profile only complains", complaining)
        controls = cis.of("all_apparmor_profiles_enforced")
      }
    }
  } else {
    /// SELinux's library is installed
    Package selinux { names = ["libselinux"], controls = cis.of("package_libselinux_installed") }

    /// SELinux's helpers for desktops are not installed
    Package helpers {
      names    = ["mcstrans", "setroubleshoot"]
      state    = "absent"
      controls = cis.of("package_mcstrans_removed package_setroubleshoot_removed")
    }

    /// SELinux is on, now and after a boot
    Check on {
      assert   = fact.file("/sys/fs/selinux/enforce").exists
        && matches(machine.text_of("/etc/selinux/config"), '(?m)^SELINUX=(enforcing|permissive)\b')
      message  = "SELinux is enforcing or permissive"
      controls = cis.of("selinux_not_disabled")
    }

    /// SELinux has the targeted policy
    SELinux policy {
      policy     = "targeted"
      audit_only = risks.unless_enforced("confinement", enforce)
      controls   = cis.of("selinux_policytype")
    }

    if level == 2 {
      /// SELinux enforces its policy
      SELinux enforcing {
        mode       = "enforcing"
        audit_only = risks.unless_enforced("confinement", enforce)
        controls   = cis.of("selinux_state")
      }
    }
  }
}
