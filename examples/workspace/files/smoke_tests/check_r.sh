#!/usr/bin/env bash
# R can install a package through the proxy, and use it.
set -euo pipefail
Rscript -e 'install.packages("abind", lib = tempdir(), quiet = TRUE); library(abind, lib.loc = tempdir())'
