// What is shown at a login.

import "../controls.dsc" as cis

component Rules {
  warning: string
  message: string

  /// The warnings do not give the system away
  Check discreet {
    assert   = trim(warning) != "" && !matches("${warning} ${message}", '\\[mrsvS]|(?i)\b(debian|ubuntu|rhel|red hat)')
    message  = "`warning` is not empty, and no text has an escape or a name that tells which system this is"
    controls = cis.of("banner_etc_issue_cis banner_etc_issue_net_cis banner_etc_motd_cis")
  }

  /// The console shows the warning before anyone logs in
  File console {
    path     = "/etc/issue"
    content  = "${warning}\n"
    owner    = "root"
    group    = "root"
    mode     = "0644"
    controls = cis.of("banner_etc_issue_cis file_permissions_etc_issue")
  }

  /// The warning for remote logins has the agreed text
  File remote {
    path     = "/etc/issue.net"
    content  = "${warning}\n"
    owner    = "root"
    group    = "root"
    mode     = "0644"
    controls = cis.of("banner_etc_issue_net_cis file_permissions_etc_issue_net")
  }

  /// The message of the day has the agreed text
  File motd {
    path     = "/etc/motd"
    content  = "${message}\n"
    owner    = "root"
    group    = "root"
    mode     = "0644"
    controls = cis.of("banner_etc_motd_cis file_permissions_etc_motd")
  }
}
