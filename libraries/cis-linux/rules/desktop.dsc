// GNOME's login screen and desktop, on a machine that has them.

import "../controls.dsc" as cis
import "../machine.dsc" as machine

/// The login screen's profile is named after its account, which Debian calls Debian-gdm.
let profiles = { user = "local", gdm = "gdm" } + (fact.os.id == "debian" ? { "Debian-gdm" = "gdm" } : {})

component Rules {
  warning: string
  idle_seconds: int

  let locked = [
    "desktop/session/idle-delay", "desktop/screensaver/lock-delay", "desktop/screensaver/lock-enabled",
    "desktop/media-handling/automount", "desktop/media-handling/automount-open", "desktop/media-handling/autorun-never",
  ]
  let locked_at_login = ["banner-message-enable", "banner-message-text", "disable-user-list"]

  /// The tool that compiles GNOME's settings is installed
  Package tool { names = [machine.is_debian ? "dconf-cli" : "dconf"], controls = cis.of("dconf_gnome_banner_enabled") }

  for profile, database in profiles {
    /// GNOME reads each user's settings
    Line user_settings[profile] {
      path     = "/etc/dconf/profile/${profile}"
      line     = "user-db:user"
      controls = cis.of("dconf_gnome_banner_enabled")
    }

    /// GNOME reads the machine's settings
    Line machine_settings[profile] {
      path       = "/etc/dconf/profile/${profile}"
      line       = "system-db:${database}"
      depends_on = [user_settings[profile]]
      controls   = cis.of("dconf_gnome_banner_enabled")
    }

    // A profile in /etc hides the distribution's, whose defaults lock the login screen down.
    for source in difference(
      find_all(machine.text_of("/usr/share/dconf/profile/${profile}"), '(?m)^(system|file)-db:\S+'),
      ["system-db:${database}"],
    ) {
      /// GNOME still reads the distribution's settings
      Line default_settings["${profile} ${source}"] {
        path       = "/etc/dconf/profile/${profile}"
        line       = source
        depends_on = [machine_settings[profile]]
        controls   = cis.of("dconf_gnome_banner_enabled")
      }
    }
  }

  /// The login screen shows the warning, and no list of users
  File login_screen {
    path     = "/etc/dconf/db/gdm.d/90-dscc"
    content  = """
      [org/gnome/login-screen]
      banner-message-enable=true
      banner-message-text='${replace(replace_matches(warning, '[\\\x27]', '\$0'), "\n", '\n')}'
      disable-user-list=true
      """
    mode     = "0644"
    controls = cis.of("dconf_gnome_banner_enabled dconf_gnome_disable_user_list")
  }

  /// Nobody can change that
  File login_locks {
    path     = "/etc/dconf/db/gdm.d/locks/90-dscc"
    content  = join([for key in locked_at_login: "/org/gnome/login-screen/${key}\n"], "")
    mode     = "0644"
    controls = cis.of("dconf_gnome_banner_enabled dconf_gnome_disable_user_list")
  }

  /// An idle screen locks, and media are neither mounted nor run by themselves
  File session {
    path     = "/etc/dconf/db/local.d/90-dscc"
    content  = """
      [org/gnome/desktop/session]
      idle-delay=uint32 ${idle_seconds}

      [org/gnome/desktop/screensaver]
      lock-delay=uint32 5
      lock-enabled=true

      [org/gnome/desktop/media-handling]
      automount=false
      automount-open=false
      autorun-never=true
      """
    mode     = "0644"
    controls = cis.of("dconf_gnome_screensaver_idle_delay dconf_gnome_disable_automount dconf_gnome_disable_autorun")
  }

  /// Users cannot change those settings
  File session_locks {
    path     = "/etc/dconf/db/local.d/locks/90-dscc"
    content  = join([for key in locked: "/org/gnome/${key}\n"], "")
    mode     = "0644"
    controls = cis.of("dconf_gnome_screensaver_lock_enabled dconf_gnome_disable_automount dconf_gnome_disable_autorun")
  }

  /// GNOME has those settings
  Command compiled {
    run        = ["dconf", "update"]
    run_on     = [login_screen, login_locks, session, session_locks]
    depends_on = [tool]
    controls   = cis.of("dconf_gnome_banner_enabled")
  }

  /// The login screen is not offered over the network
  Setting no_remote_screens {
    path     = fact.os.id == "debian" ? "/etc/gdm3/daemon.conf" : "/etc/${machine.is_debian ? "gdm3" : "gdm"}/custom.conf"
    format   = "ini"
    section  = "xdmcp"
    key      = "Enable"
    value    = "false"
    controls = cis.of("gnome_gdm_disable_xdmcp")
  }
}
