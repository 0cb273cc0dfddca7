# shellcheck shell=bash
ruff=${DSCC_TOOLS:-$HOME/.cache/dscc/tools}/pywbem/bin/ruff
"$ruff" check --quiet --no-cache --line-length 110 --select E,F,B,UP package/tests/*.py
"$ruff" format --quiet --no-cache --line-length 110 --diff package/tests/*.py
