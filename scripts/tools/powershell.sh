# shellcheck shell=bash
from_conda powershell 'powershell=7.5'
link "$DSCC_TOOLS/powershell/powershell/pwsh"
