# shellcheck shell=bash
from_debian strace
