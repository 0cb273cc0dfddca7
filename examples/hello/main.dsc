/// Where the example works. It touches nothing else, so anyone can apply it.
param folder: path = "/tmp/dscc-example"

/// A first configuration: a folder, a file, a line and a link.
configuration Hello {
  platform = "linux"
  version  = "1.0.0"

  /// The first line of the greeting. An assignment, or the portal, can change it without a rebuild.
  policy param greeting: string = "Hello"

  Directory home { path = folder, mode = "0755" }

  /// The greeting names this machine
  File motd {
    path       = "${folder}/motd"
    content    = """
      ${greeting}
      This is ${fact.hostname}.
      """
    mode       = "0644"
    depends_on = [home]
  }

  /// Debugging is off, whatever else the settings say
  Line quiet { path = "${folder}/settings.conf", line = "debug = false", match = '^debug\s*=', depends_on = [home] }

  Link latest { path = "${folder}/latest", target = "motd", depends_on = [motd] }
}

// The ids below are placeholders: `dscc build` needs no Azure, and `dscc deploy` needs your own.
param subscription: string = "00000000-0000-0000-0000-000000000000"

azure {
  project         = "hello"
  scope           = "/subscriptions/${subscription}"
  location        = "uksouth"
  storage_account = "/subscriptions/${subscription}/resourceGroups/ops/providers/Microsoft.Storage/storageAccounts/acmeops"
}

assignment everyone {
  configuration = Hello
  scope         = "/subscriptions/${subscription}"
  mode          = "auto_correct"
  tags          = { demo = "hello" }
  parameters    = { greeting = "Hello from Azure" }
}
