#!/usr/bin/env bash
# Python can install a package through the proxy, and use it.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
python3 -m venv "$folder"
"$folder/bin/pip" install --quiet numpy
"$folder/bin/python" -c 'import numpy; assert numpy.arange(4).sum() == 6'
