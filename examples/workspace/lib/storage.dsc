type Accounts = { configuration: string, sensitive: string, users: string }

let input = "/mnt/input"
let output = "/mnt/output"
let shared = "/mnt/shared"
let scratch = "/mnt/scratch"
let home = "/home"

/// Where users keep files. The virus scanner takes its list from here, so the two cannot disagree.
let user_data = [home, input, output, shared, scratch]

component Mounts {
  accounts: Accounts

  let containers = [
    { path = "/var/local/ansible", account = accounts.configuration, name = "desiredstate", access = "ro" },
    { path = input, account = accounts.sensitive, name = "ingress", access = "ro" },
    { path = output, account = accounts.sensitive, name = "egress", access = "rw" },
  ]
  for container in containers {
    /// A blob container is mounted over NFSv3.
    Mount blob[container.name] {
      path    = container.path
      source  = "${container.account}.blob.core.windows.net:/${container.account}/${container.name}"
      fstype  = "nfs"
      options = [container.access, "_netdev", "nolock", "proto=tcp", "sec=sys", "vers=3"]
      timeout = "5m"
    }
  }

  for share in entries({ shared = shared, home = home }) {
    /// A file share is mounted over NFSv4.
    Mount files[share.key] {
      path    = share.value
      source  = "${accounts.users}.file.core.windows.net:/${accounts.users}/${share.key}"
      fstype  = "nfs"
      options = ["_netdev", "nconnect=4", "sec=sys", "vers=4.1"]
      timeout = "5m"
    }
  }

  /// The temporary disk is scratch space.
  Mount temporary {
    path    = scratch
    source  = "/dev/disk/cloud/azure_resource-part1"
    fstype  = "auto"
    options = ["nofail", "x-systemd.after=cloud-init.service"]
  }
}
