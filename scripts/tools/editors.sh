# shellcheck shell=bash
from_conda editors 'nvim>=0.11' helix
link "$DSCC_TOOLS"/editors/bin/{nvim,hx}
from_debian lua-check
