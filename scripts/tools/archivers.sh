# shellcheck shell=bash
# What the tests of Archive pack and unpack with, and strace to kill it at a chosen step. These builds also run inside
# a throwaway root.
from_conda archivers bzip2 strace unzip xz zip zstd
link "$DSCC_TOOLS"/archivers/bin/{bzip2,strace,unzip,xz,zip,zstd}
