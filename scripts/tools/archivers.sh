# shellcheck shell=bash
# What the tests of Archive pack and unpack with, and strace to watch or kill a run. These builds also run inside
# a throwaway root.
from_conda archivers bzip2 strace unzip xz zip zstd
link "$DSCC_TOOLS"/archivers/bin/{bzip2,strace,unzip,xz,zip,zstd}
