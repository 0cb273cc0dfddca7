// What the `editors` target asks of every file. The `joined` target takes neighbours with one path together.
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

  Setting unit { path = "/etc/systemd/journald.conf", section = "Journal", key = "Storage", value = "auto" }
  Setting unit_too { path = "/etc/systemd/journald.conf", section = "Journal", key = "Seal", state = "absent" }
  Setting login { path = "/etc/login.defs", key = "UMASK", value = "027" }
  Setting mail { path = "/etc/postfix/main.cf", key = "mynetworks", includes = ["a"], excludes = ["b"] }
  Setting database { path = "/etc/mysql/my.cnf", section = "mysqld", key = "skip-name-resolve", flag = true }

  Line first { path = "/11", line = "a=1", match = "^a" }
  Line second { path = "/11", match = "^b", state = "absent" }
  Line third { path = "/11", line = "c=1", insert_after = "^[abk]" }
  Line fourth { path = "/11", line = "d=1", insert_before = "^[abk]" }
  Block upper { path = "/12", name = "m", content = "a\n" }
  Block middle { path = "/12", name = "n", state = "absent" }
  Block lower { path = "/12", name = "o", content = "b\n" }
  Replace narrow { path = "/13", match = "a(b?)", with = "c$1" }
  Replace wide { path = "/13", match = "^k *= *", with = "a=", unless = "#" }
  Setting kept { path = "/14", format = "ini", section = "s", key = "k", value = "1" }
  Setting taken { path = "/14", format = "ini", section = "s", key = "a", state = "absent" }
  Setting apart { path = "/14", format = "ini", section = "t", key = "k", value = "2" }
  Setting beside { path = "/14", format = "ini", section = "t", key = "b", value = "3" }

  Pam added { service = "a", type = "auth", module = "pam_a.so", control = "optional", includes = ["deny=5"] }
  Pam moved { service = "b", type = "auth", module = "pam_a.so", control = "required", after = "pam_unix.so" }
  Pam gone { service = "c", type = "auth", module = "pam_a.so", state = "absent" }
}
