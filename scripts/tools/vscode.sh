# shellcheck shell=bash
# What builds and checks the VS Code extension, as its lock file pins it. Change this number with that file: 1
extension=$(dirname "${BASH_SOURCE[0]}")/../../editors/vscode
mkdir -p "$DSCC_TOOLS/vscode"
cp "$extension"/package{,-lock}.json "$DSCC_TOOLS/vscode/"
npm ci --silent --ignore-scripts --no-audit --no-fund --prefix "$DSCC_TOOLS/vscode"
link "$DSCC_TOOLS/vscode/node_modules/.bin/vsce"
