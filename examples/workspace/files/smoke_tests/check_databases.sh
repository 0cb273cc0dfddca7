#!/usr/bin/env bash
# The database clients and their password are in place.
set -euo pipefail
psql --version >/dev/null
odbcinst -q -d | grep 'ODBC Driver 17' >/dev/null
test -s /etc/database_credential
