type Download = { url: string, sha256: string }

let groups = {
  administration = [
    "auditd",
    "bats",
    "clamav",
    "clamav-daemon",
    "clamav-freshclam",
    "clamdscan",
    "ubuntu-drivers-common",
  ]
  compilers      = [
    "build-essential",
    "cabal-install",
    "cargo",
    "cmake",
    "g++",
    "gcc",
    "gfortran",
    "ghc",
    "golang",
    "ninja-build",
    "rustc",
  ]
  databases      = ["libpq-dev", "msodbcsql17", "postgresql-client", "unixodbc-dev"]
  desktop        = ["firefox", "xfce4", "xfce4-terminal", "xrdp"]
  editors        = [
    "emacs",
    "nano",
    "neovim",
    "vim",
    "vim-airline",
    "vim-airline-themes",
    "vim-fugitive",
    "vim-gtk3",
    "vim-julia",
    "vim-latexsuite",
    "vim-syntastic",
  ]
  languages      = [
    "clojure",
    "default-jre",
    "dotnet-runtime-8.0",
    "dotnet-sdk-8.0",
    "guile-3.0",
    "octave",
    "python-is-python3",
    "python3",
    "python3-venv",
    "r-base",
    "racket",
    "ruby-full",
    "scala",
    "weka",
  ]
  login          = ["ldap-utils", "libnss-ldapd", "libpam-ldapd", "nfs-common", "nslcd"]
  office         = ["libreoffice", "texlive-full"]
  shells         = ["bash", "bash-completion", "fish", "zsh", "zsh-autosuggestions", "zsh-syntax-highlighting"]
  utilities      = ["bat", "fd-find", "fzf", "git", "htop", "httpie", "nvtop", "ripgrep", "rsync", "tmux", "wget"]
}

let by_release = {
  "22.04" = ["python3.10", "python3.10-venv"]
  "24.04" = ["eza", "python3.12", "python3.12-venv"]
}

/// What apt needs before it can install anything.
component Sources {
  proxy: string
  microsoft_url: string
  microsoft_key_sha256: string

  /// apt goes through the proxy.
  File apt_proxy {
    path    = "/etc/apt/apt.conf.d/90proxy"
    content = """
      Acquire::http::Proxy "http://${proxy}:8000";
      Acquire::https::Proxy "http://${proxy}:8000";
      """
    mode    = "0644"
  }

  /// Microsoft's packages come from a signed source. ODBC 17 is published for 22.04, and serves both releases.
  PackageRepository microsoft {
    name       = "microsoft"
    url        = "${microsoft_url}/ubuntu/22.04/prod"
    suites     = ["jammy"]
    components = ["main"]
    key_url    = "${microsoft_url}/keys/microsoft.asc"
    sha256     = microsoft_key_sha256
    depends_on = [apt_proxy]
  }

  /// The ODBC driver's licence is accepted.
  Debconf odbc_licence { package = "msodbcsql17", question = "msodbcsql/ACCEPT_EULA", type = "boolean", value = true }
}

component Packages {
  /// The common tools are installed.
  Package common {
    names         = flatten(values(groups)) + (get(by_release, fact.os.version) ?? [])
    max_index_age = "10m"
    timeout       = "90m"
  }
}

/// What does not come from apt's sources.
component Applications {
  rstudio: Download

  /// RStudio is installed.
  Package ide { names = ["rstudio"], source = rstudio.url, sha256 = rstudio.sha256, max_index_age = "10m" }

  /// The editors that need the whole system are installed.
  Package classic_snaps { names = ["codium", "pycharm-community"], manager = "snap", classic = true }

  /// The database browser is installed, and confined.
  Package confined_snaps { names = ["beekeeper-studio"], manager = "snap", classic = false }

  /// The GPU's compute driver is installed.
  Command gpu_driver {
    run     = ["ubuntu-drivers", "install", "--gpgpu"]
    creates = "/usr/bin/nvidia-smi"
    timeout = "30m"
  }
}

/// Python and R fetch packages through the repository's proxies.
component Mirrors {
  host: string

  /// pip uses the PyPI proxy.
  File pip {
    path    = "/etc/pip.conf"
    content = """
      [global]
      index-url = http://${host}/repository/pypi-proxy/simple
      trusted-host = ${host}
      """
    mode    = "0444"
  }

  /// R uses the CRAN proxy.
  File r {
    path    = "/etc/R/Rprofile.site"
    content = """
      options(repos = c(CRAN = "http://${host}/repository/cran-proxy"))
      """
    mode    = "0444"
  }
}
