// The journal and rsyslog.

import "../controls.dsc" as cis
import "../machine.dsc" as machine
import "software.dsc" as software

let journal = "/etc/systemd/journald.conf"
let upload = "/etc/systemd/journal-upload.conf"

/// A setting of rsyslog that gives new files more than the mode 0640.
let open_mode = '(?i)^(\s*\$FileCreateMode\s+|[^#]*\bFileCreateMode\s*=\s*")0?([1357]\d\d|\d[1-35-7]\d|\d\d[1-7])\b'
let network_input = '(?mi)^\s*((module|input)\s*\([^)]*"|\$ModLoad\s+)im(p?tcp|udp|relp)|^\s*\$(Input(P?TCP|RELP)|UDP)ServerRun'

component Rules {
  logger: "rsyslog" | "journald"
  server: string?
  needed: list<software.Software>

  /// The journal survives a reboot
  Setting journal_kept {
    path     = journal
    section  = "Journal"
    key      = "Storage"
    value    = "persistent"
    controls = cis.of("journald_storage")
  }

  /// Large journal entries are compressed
  Setting journal_compressed {
    path     = journal
    section  = "Journal"
    key      = "Compress"
    value    = "yes"
    controls = cis.of("journald_compress")
  }

  /// The journal passes messages on only if rsyslog keeps the logs
  Setting journal_forwarding {
    path     = journal
    section  = "Journal"
    key      = "ForwardToSyslog"
    value    = logger == "rsyslog" ? "yes" : "no"
    controls = cis.of("journald_forward_to_syslog journald_disable_forward_to_syslog")
  }

  /// The journal runs with its current settings
  Service journal_running {
    name       = "systemd-journald"
    running    = true
    restart_on = [journal_kept, journal_compressed, journal_forwarding]
    controls   = cis.of("service_systemd-journald_enabled")
  }

  if logger == "rsyslog" {
    let files = ["/etc/rsyslog.conf"] + fact.glob("/etc/rsyslog.d/*.conf")

    /// rsyslog and log rotation are installed
    Package rsyslog { names = ["logrotate", "rsyslog"], controls = cis.of("package_rsyslog_installed") }

    /// Ordinary users cannot read new log files
    Line log_mode {
      path          = "/etc/rsyslog.conf"
      line          = machine.line_or("/etc/rsyslog.conf", '(?m)^\$FileCreateMode 06[04]0$', "$FileCreateMode 0640")
      insert_before = '^\s*[^#\s]'
      depends_on    = [rsyslog]
      controls      = cis.of("rsyslog_filecreatemode")
    }

    for file in files {
      /// No later setting opens new log files up
      Replace open_logs[file] {
        path       = file
        match      = open_mode
        with       = "$10640"
        depends_on = [rsyslog]
        controls   = cis.of("rsyslog_filecreatemode")
      }
    }

    if !("log_receiver" in needed) {
      let receivers = machine.matching(files, network_input)

      /// rsyslog takes no messages from the network
      Check no_remote_logs {
        assert   = receivers == []
        message  = machine.but_for("None of rsyslog's files loads a network input", receivers)
        controls = cis.of("rsyslog_nolisten")
      }
    }

    if server != null {
      /// rsyslog sends a copy of each message to the log server
      File forwarding {
        path       = "/etc/rsyslog.d/60-dscc-forward.conf"
        content    = """
          *.* action(type="omfwd" protocol="tcp"
            target=${json(replace_matches(server, ':\d+$', ""))} port="${(capture(server, ':(\d+)$') ?? [])[1] ?? "514"}"
            action.resumeRetryCount="100" queue.type="LinkedList" queue.size="1000")
          """
        mode       = "0644"
        depends_on = [rsyslog]
        controls   = cis.of("rsyslog_remote_loghost")
      }
    }

    /// rsyslog runs with its current settings
    Service syslog {
      name       = "rsyslog"
      running    = true
      enabled    = true
      restart_on = [log_mode, open_logs, forwarding]
      controls   = cis.of("service_rsyslog_enabled")
    }
  } else {
    /// No second logger runs beside the journal
    Service no_syslog {
      name     = "rsyslog"
      running  = false
      enabled  = false
      controls = cis.of("logging_services_active")
    }

    if server != null {
      let certificates = {
        ServerKeyFile          = "/etc/pki/systemd/private/journal-upload.pem"
        ServerCertificateFile  = "/etc/pki/systemd/certs/journal-upload.pem"
        TrustedCertificateFile = "/etc/pki/systemd/ca/trusted.pem"
      }

      /// The journal's uploader is installed
      Package uploader {
        names    = ["systemd-journal-remote"]
        controls = cis.of("package_systemd-journal-remote_installed")
      }

      /// The journal goes to the log server
      Setting upload_url {
        path       = upload
        section    = "Upload"
        key        = "URL"
        value      = server
        depends_on = [uploader]
        controls   = cis.of("systemd_journal_upload_url")
      }

      for key, file in certificates {
        /// The uploader and the log server know each other by certificates
        Setting upload_certificate[key] {
          path       = upload
          section    = "Upload"
          key        = key
          value      = file
          accept     = starts_with(actual, "/")
          depends_on = [uploader]
          controls   = cis.of("systemd_journal_upload_server_tls")
        }
      }

      /// The uploader runs with its current settings
      Service uploading {
        name       = "systemd-journal-upload"
        running    = true
        enabled    = true
        restart_on = [upload_url, upload_certificate]
        controls   = cis.of("service_systemd-journal-upload_enabled")
      }
    } else {
      /// The journal has a log server to go to
      Check has_server {
        assert   = matches(machine.settings_of(upload), '(?m)^\s*URL\s*=\s*\S')
        message  = "${upload} has a URL, which `log_server` would set"
        controls = cis.of("systemd_journal_upload_url")
      }
    }
  }

  if !("log_receiver" in needed) && "systemd-journal-remote" in fact.packages {
    /// The journal takes no messages from the network
    Service no_remote_journal {
      name       = "systemd-journal-remote.socket"
      running    = false
      masked     = true
      if_missing = "pass"
      controls   = cis.of("socket_systemd-journal-remote_disabled")
    }
  }
}
