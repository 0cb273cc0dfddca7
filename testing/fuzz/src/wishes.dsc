// What the `editors` target asks of every file.
configuration Wishes {
  platform = "linux"
  version  = "1.0.0"

  Line replaced { path = "/1", line = "k=1", match = "^k" }
  Line anchored { path = "/2", line = "k=1", insert_before = "^a" }
  Line removed { path = "/3", match = "1$", state = "absent" }
  Block written { path = "/4", name = "n", content = "a\nb\n" }
  Block dropped { path = "/5", name = "n", state = "absent" }

  for format in ["ini", "shell", "space", "colon"] {
    Setting value[format] { path = "/6${format}", format = format, key = "k", value = "a $b" }
    Setting absent[format] { path = "/7${format}", format = format, key = "k", state = "absent" }
    Setting words[format] { path = "/8${format}", format = format, key = "k", includes = ["a"], excludes = ["b"] }
  }
  Setting several { path = "/9", format = "ini", section = "s", key = "k", values = ["a", "b"] }
  Setting commas { path = "/10", format = "ini", key = "k", includes = ["a"], excludes = ["b"], items = "commas" }

  Pam added { service = "a", type = "auth", module = "pam_a.so", control = "optional", includes = ["deny=5"] }
  Pam moved { service = "b", type = "auth", module = "pam_a.so", control = "required", after = "pam_unix.so" }
  Pam gone { service = "c", type = "auth", module = "pam_a.so", state = "absent" }
}
