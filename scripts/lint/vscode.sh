# shellcheck shell=bash
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
git -C editors/vscode ls-files -z | (cd editors/vscode && xargs -0 cp --parents -t "$copy")
ln -s "${DSCC_TOOLS:-$HOME/.cache/dscc/tools}/vscode/node_modules" "$copy/"
npm run --silent --prefix "$copy" lint
