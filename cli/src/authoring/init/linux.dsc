/// Where the files go. Any user can write here, so the project is safe to try.
param folder: path = "/tmp/dscc-hello"

/// What every machine must look like.
configuration Baseline {
  platform = "linux"
  version  = "1.0.0"

  /// Each assignment, or the portal, can change this without a rebuild.
  policy param greeting: string = "Authorised use only."

  Directory home { path = folder, mode = "0755" }

  File motd {
    path       = "${folder}/motd"
    content    = """
      ${greeting}
      This is ${fact.hostname}.
      """
    mode       = "0644"
    depends_on = [home]
  }
}
