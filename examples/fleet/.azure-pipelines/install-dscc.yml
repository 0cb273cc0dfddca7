# Puts the release that DSCC_URL and DSCC_SHA256 name on PATH.
steps:
  - bash: |
      set -euo pipefail
      cd "$AGENT_TEMPDIRECTORY"
      curl --fail --silent --show-error --location --output dscc.tar.gz "$DSCC_URL"
      echo "$DSCC_SHA256  dscc.tar.gz" | sha256sum --check
      mkdir dscc
      tar -xzf dscc.tar.gz -C dscc --strip-components 1
      echo "##vso[task.prependpath]$AGENT_TEMPDIRECTORY/dscc"
    displayName: Install dscc
