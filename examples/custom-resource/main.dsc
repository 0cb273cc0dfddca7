/// The git configuration file to manage. A real machine would use /etc/gitconfig.
param gitconfig: path = "/tmp/dscc-gitconfig"

/// One git setting. `get` prints what is there, and dscc compares it with `value`.
resource GitSetting {
  key file: path
  key name: string
  value: string

  get sh '''
    # git exits 1 for a setting that is not there. Anything worse must not pass for "not set".
    value=$(git config --file "$DSC_FILE" --get "$DSC_NAME") || [ $? -eq 1 ] || exit 2
    echo "value=$value"
    '''
  set sh '''
    git config --file "$DSC_FILE" --replace-all "$DSC_NAME" "$DSC_VALUE"
    '''
}

/// Free space on a filesystem. It has no `set`, so it only audits.
resource FreeSpace {
  key path: path
  megabytes: int(1..)

  test python '''
    import os, shutil, sys

    free = shutil.disk_usage(os.environ["DSC_PATH"]).free // 2**20
    needed = int(os.environ["DSC_MEGABYTES"])
    print(f"{os.environ['DSC_PATH']} has {free} MB free, expected at least {needed}")
    sys.exit(0 if free >= needed else 1)
    '''
}

/// A component groups resources behind typed properties.
component GitDefaults {
  branch: "main" | "trunk" = "main"

  GitSetting default_branch { file = gitconfig, name = "init.defaultBranch", value = branch }
  GitSetting linear_history { file = gitconfig, name = "pull.ff", value = "only" }
}

configuration Developer {
  platform = "linux"
  version  = "1.0.0"

  GitDefaults git {}
  FreeSpace scratch { path = "/tmp", megabytes = 10 }
}
