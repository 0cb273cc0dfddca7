// The rules that every environment shares.

component Baseline {
  banner: string
  umask: "022" | "027" | "077" = "027"

  /// The login banner is in place.
  File issue { path = "/etc/issue.net", content = "${banner}\n", mode = "0644" }

  /// New files are not readable by everyone.
  File default_umask { path = "/etc/profile.d/umask.sh", content = "umask ${umask}\n", mode = "0644" }
}
