#!/usr/bin/env bash
# xrdp is listening.
set -euo pipefail
ss --no-header --listening --tcp 'sport = 3389' | grep . >/dev/null
