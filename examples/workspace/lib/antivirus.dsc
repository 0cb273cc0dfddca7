component ClamAV {
  mirror: string
  /// Folders in which an infected file cannot be opened.
  watched: list<string>

  /// Signatures come from the private mirror alone.
  Line private_mirror {
    path  = "/etc/clamav/freshclam.conf"
    line  = "PrivateMirror ${mirror}"
    match = '^\s*PrivateMirror\s'
  }

  /// The main signature database exists.
  Command first_download {
    // A running updater holds the lock that freshclam needs.
    run        = ["sh", "-c", "systemctl stop clamav-freshclam && freshclam"]
    test       = ["sh", "-c", "test -e /var/lib/clamav/main.cvd || test -e /var/lib/clamav/main.cld"]
    timeout    = "20m"
    depends_on = [private_mirror]
  }

  /// Signatures are kept up to date.
  Service updater {
    name       = "clamav-freshclam"
    running    = true
    enabled    = true
    restart_on = [private_mirror]
    depends_on = [first_download]
  }

  /// The scanner blocks infected files wherever users keep data.
  File settings {
    path    = "/etc/clamav/clamd.conf"
    content = template("../files/clamd.conf", { watched = watched })
    owner   = "clamav"
    group   = "adm"
    mode    = "0444"
  }

  /// The scanning daemon runs.
  Service daemon {
    name       = "clamav-daemon"
    running    = true
    enabled    = true
    restart_on = [settings]
    depends_on = [updater]
  }

  for name in ["clamav-clamonacc.service", "clamav-clamdscan.service", "clamav-clamdscan.timer"] {
    /// The scans have their systemd units.
    File units[name] { path = "/etc/systemd/system/${name}", content = file("../files/units/${name}"), mode = "0644" }
  }

  /// Files are scanned as they are opened.
  Service on_access {
    name       = "clamav-clamonacc"
    running    = true
    enabled    = true
    restart_on = [settings, units["clamav-clamonacc.service"]]
    depends_on = [daemon]
  }

  /// The whole machine is scanned every day.
  Service daily {
    name       = "clamav-clamdscan.timer"
    running    = true
    enabled    = true
    restart_on = [units["clamav-clamdscan.timer"]]
    depends_on = [daemon, units]
  }
}
