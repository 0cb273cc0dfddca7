import "storage.dsc" as storage

let icons = "/usr/local/share/icons"
let logo = "/usr/local/share/xrdp/logo.bmp"

let allowed_actions = flatten([
  for verb in ["create", "delete", "modify"]:
    ["org.freedesktop.color-manager.${verb}-device", "org.freedesktop.color-manager.${verb}-profile"]
]) + ["org.freedesktop.packagekit.system-sources-refresh"]

component Desktop {
  gitea: string
  hedgedoc: string

  /// A session starts Xfce.
  File session { path = "/etc/skel/.xsession", content = "xfce4-session\n", mode = "0444" }

  /// Xfce's terminal is the default one.
  Command default_terminal {
    run  = ["update-alternatives", "--set", "x-terminal-emulator", "/usr/bin/xfce4-terminal.wrapper"]
    test = ["test", "/etc/alternatives/x-terminal-emulator", "-ef", "/usr/bin/xfce4-terminal.wrapper"]
  }

  /// The terminal is dark.
  File colours { path = "/etc/xdg/xfce4/terminal/terminalrc", content = file("../files/terminalrc"), mode = "0444" }

  /// Xfce's screensaver, which would lock remote sessions, does not start.
  Setting no_screensaver {
    path       = "/etc/xdg/autostart/xfce4-screensaver.desktop"
    format     = "ini"
    section    = "Desktop Entry"
    key        = "Hidden"
    value      = "true"
    if_missing = "pass"
  }

  /// X's screensaver only blanks the screen.
  Setting blank {
    path   = "/etc/X11/Xresources/x11-common"
    format = "colon"
    key    = "xscreensaver.mode"
    value  = "blank"
  }

  for setting in entries({ XKBMODEL = "pc105", XKBLAYOUT = "gb" }) {
    /// The keyboard is British.
    Setting keyboard[setting.key] {
      path   = "/etc/default/keyboard"
      format = "shell"
      key    = setting.key
      value  = setting.value
    }
  }

  /// The shortcuts have their icons.
  Directory pictures { path = icons, source = tree("../files/icons"), file_mode = "0444" }

  let shortcuts = [
    { name = "input", icon = "drive-removable-media", url = "file://${storage.input}" },
    { name = "output", icon = "drive-removable-media", url = "file://${storage.output}" },
    { name = "shared", icon = "folder-remote", url = "file://${storage.shared}" },
    { name = "Gitea", icon = "${icons}/gitea.svg", url = "http://${gitea}" },
    { name = "HedgeDoc", icon = "${icons}/hedgedoc.svg", url = "http://${hedgedoc}" },
  ]
  for shortcut in shortcuts {
    /// New users get a shortcut on their desktop.
    File launcher[lower(shortcut.name)] {
      path    = "/etc/skel/Desktop/${lower(shortcut.name)}.desktop"
      content = """
        [Desktop Entry]
        Type=Link
        Name=${shortcut.name}
        Icon=${shortcut.icon}
        URL=${shortcut.url}
        """
      mode    = "0755"
    }
  }

  // The polkit of 24.04 no longer reads .pkla files, and that of 22.04 reads nothing else.
  if fact.os.version == "22.04" {
    /// Nobody is asked for a password to manage colours or refresh package sources.
    File old_polkit {
      path    = "/etc/polkit-1/localauthority/50-local.d/50-desktop.pkla"
      content = template("../files/desktop.pkla", { actions = allowed_actions })
      mode    = "0644"
    }
  }
  if fact.os.version != "22.04" {
    /// Nobody is asked for a password to manage colours or refresh package sources.
    File polkit {
      path    = "/etc/polkit-1/rules.d/50-desktop.rules"
      content = template("../files/desktop.rules", { actions = allowed_actions })
      mode    = "0644"
    }
  }
}

/// The desktop is reached over RDP.
component Remote {
  /// Whether changed settings restart the services, which disconnects everybody.
  restart: bool

  /// The login screen has its logo.
  File picture { path = logo, content = file("../files/logo.bmp"), mode = "0444" }

  let globals = {
    port             = "3389"
    security_layer   = "negotiate"
    crypt_level      = "high"
    ssl_protocols    = "TLSv1.2, TLSv1.3"
    ls_logo_filename = logo
  }
  for setting in entries(globals) {
    /// xrdp's port, encryption and logo are set.
    Setting server[setting.key] {
      path    = "/etc/xrdp/xrdp.ini"
      format  = "ini"
      section = "Globals"
      key     = setting.key
      value   = setting.value
    }
  }

  /// Only root can change xrdp's settings.
  Permissions server_file { path = "/etc/xrdp/xrdp.ini", mode = "0644", owner = "root", depends_on = [server] }

  let limits = [
    { section = "Security", key = "AllowRootLogin", value = "false" },
    { section = "Sessions", key = "KillDisconnected", value = "true" },
    { section = "Sessions", key = "DisconnectedTimeLimit", value = "60" },
  ]
  for limit in limits {
    /// Root cannot log in remotely, and abandoned sessions end.
    Setting sessions[limit.key] {
      path    = "/etc/xrdp/sesman.ini"
      format  = "ini"
      section = limit.section
      key     = limit.key
      value   = limit.value
    }
  }

  for name in ["xrdp-sesman", "xrdp"] {
    /// The remote desktop is served.
    Service daemons[name] { name = name, running = true, enabled = true, depends_on = [server, sessions] }

    if restart {
      /// The remote desktop uses its latest settings.
      Service restarts[name] { name = name, restart_on = [server, sessions] }
    }
  }
}
