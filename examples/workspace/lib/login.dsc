type Directory = {
  host: string
  port: int(1..65535)
  user_base: string
  group_base: string
  user_filter: string
  group_filter: string
}

/// People log in with their directory password, and get a home the first time.
component Logins {
  ldap: Directory

  /// sshd takes passwords.
  SshdConfig passwords { key = "PasswordAuthentication", value = "yes" }

  /// sshd asks PAM, which asks the directory.
  SshdConfig pam { key = "UsePAM", value = "yes" }

  for database in ["passwd", "group", "shadow"] {
    /// Names are also looked up in the directory.
    Setting lookup[database] { path = "/etc/nsswitch.conf", format = "colon", key = database, includes = ["ldap"] }
  }

  /// The directory client knows where to search.
  File settings {
    path    = "/etc/nslcd.conf"
    content = template("../files/nslcd.conf", { ldap = ldap })
    owner   = "root"
    mode    = "0400"
  }

  /// The directory client runs.
  Service client { name = "nslcd", running = true, enabled = true, restart_on = [settings] }

  /// A home is made at the first login.
  Pam homes {
    service   = "common-session"
    type      = "session"
    module    = "pam_mkhomedir.so"
    control   = "optional"
    arguments = ["skel=/etc/skel", "umask=0022"]
    after     = "pam_systemd.so"
    directly  = true
  }

  /// An expired directory password gets no special treatment.
  Pam directory_accounts {
    service = "common-account"
    type    = "account"
    module  = "pam_ldap.so"
    control = "[success=ok ignore=ignore user_unknown=ignore authinfo_unavail=ignore default=bad]"
  }

  /// Shells complete commands.
  Block completion {
    path    = "/etc/bash.bashrc"
    name    = "completion"
    content = '''
      if [ -r /usr/share/bash-completion/bash_completion ] && ! shopt -oq posix; then
        . /usr/share/bash-completion/bash_completion
      fi
      '''
  }

  /// New users get a shell set-up.
  File bashrc { path = "/etc/skel/.bashrc", content = file("../files/bashrc"), mode = "0755" }
}
