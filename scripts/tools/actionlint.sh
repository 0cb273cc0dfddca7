# shellcheck shell=bash
from_conda actionlint actionlint
link "$DSCC_TOOLS/actionlint/bin/actionlint"
