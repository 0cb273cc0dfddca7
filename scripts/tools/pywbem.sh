# shellcheck shell=bash
from_pypi pywbem 'pywbem>=1.7,<2'
# A link would lose the virtual environment.
printf '#!/bin/sh\nexec "%s" "$@"\n' "$DSCC_TOOLS/pywbem/bin/python" >"$DSCC_TOOLS/bin/pywbem-python"
chmod +x "$DSCC_TOOLS/bin/pywbem-python"
