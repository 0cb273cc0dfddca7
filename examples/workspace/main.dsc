import "lib/antivirus.dsc" as antivirus
import "lib/audit.dsc" as audit
import "lib/desktop.dsc" as desktop
import "lib/login.dsc" as login
import "lib/software.dsc" as software
import "lib/storage.dsc" as storage

/// Subscription that holds the workspaces.
param subscription: string
/// The directory that users log in with.
param ldap: login.Directory
/// The services inside the secure network.
param hosts: { apt_proxy: string, clamav_mirror: string, repository: string, gitea: string, hedgedoc: string }
/// Names of the storage accounts that the workspaces mount.
param accounts: storage.Accounts
/// Where Microsoft's packages and their signing key are.
param microsoft_url: string = "https://packages.microsoft.com"
/// The SHA-256 of keys/microsoft.asc there, once you have checked that key's fingerprint.
param microsoft_key_sha256: string
/// The release of RStudio to install.
param rstudio: software.Download = {
  url    = "https://download1.rstudio.org/electron/jammy/amd64/rstudio-2024.04.2-764-amd64.deb"
  sha256 = "1d0bd2f54215f514a8a78a4d035c7804218bb8fafa417aa5083d341e174e6452"
}
/// The Key Vault secret that holds the database password, or the path of a file on the machine that does.
param database_password: string
/// Whether a change to xrdp's settings restarts it, which disconnects everybody.
param restart_xrdp: bool = false

/// A desktop for research on sensitive data, with no way out to the internet.
configuration Workspace {
  platform = "linux"
  version  = "1.0.0"

  /// The machine runs a release that this configuration was written for.
  Check supported {
    assert  = fact.os.id == "ubuntu" && fact.os.version in ["22.04", "24.04"] && fact.arch == "x86_64"
    message = "Ubuntu 22.04 or 24.04 on x86-64"
  }

  software.Sources sources {
    proxy                = hosts.apt_proxy
    microsoft_url        = microsoft_url
    microsoft_key_sha256 = microsoft_key_sha256
    depends_on           = [supported]
  }
  software.Packages packages { depends_on = [sources] }
  software.Applications applications { rstudio = rstudio, depends_on = [packages] }
  software.Mirrors mirrors { host = hosts.repository, depends_on = [packages] }
  login.Logins logins { ldap = ldap, depends_on = [packages] }
  // After the logins, so that passwords work before the share on /home hides local SSH keys.
  storage.Mounts mounts { accounts = accounts, depends_on = [packages] }
  antivirus.ClamAV clamav { mirror = hosts.clamav_mirror, watched = storage.user_data, depends_on = [packages, mounts] }
  desktop.Desktop xfce { gitea = hosts.gitea, hedgedoc = hosts.hedgedoc, depends_on = [packages] }
  desktop.Remote remote { restart = restart_xrdp, depends_on = [packages] }

  for name in ["apt-news", "esm-cache"] {
    /// Ubuntu Pro does not try to call home.
    Service ubuntu_pro[name] { name = name, running = false, enabled = false }
  }

  /// Administrators can check a workspace from the inside.
  Directory smoke_tests { path = "/usr/local/smoke_tests", source = tree("files/smoke_tests"), file_mode = "0755" }

  /// Only root can read the database password.
  File database_credential {
    path    = "/etc/database_credential"
    content = starts_with(database_password, "/") ? secret.file(database_password) : secret.key_vault(database_password)
    owner   = "root"
    mode    = "0400"
  }

  // Last, so that every privileged program is installed before the rules are locked.
  audit.Auditing auditing { depends_on = [packages] }
}

azure {
  project         = "research-workspace"
  scope           = "/subscriptions/${subscription}"
  location        = "uksouth"
  storage_account = "/subscriptions/${subscription}/resourceGroups/ops/providers/Microsoft.Storage/storageAccounts/${accounts.configuration}"
}

assignment workspaces {
  configuration = Workspace
  scope         = "/subscriptions/${subscription}/resourceGroups/research"
  mode          = "auto_correct"
  tags          = { role = "workspace" }
}
