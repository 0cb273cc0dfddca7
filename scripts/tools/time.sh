# shellcheck shell=bash
from_debian time
