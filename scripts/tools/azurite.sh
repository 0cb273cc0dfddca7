# shellcheck shell=bash
# Microsoft's storage emulator, and its validator of traffic against the REST specifications.
from_debian openssl iproute2
from_npm azurite azurite@3.37.0 oav@4
link "$DSCC_TOOLS/azurite/node_modules/.bin/azurite-blob" "$DSCC_TOOLS/azurite/node_modules/.bin/oav"
