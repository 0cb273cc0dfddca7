# shellcheck shell=bash
# For making the .deb, and for reading the manual pages.
from_debian dpkg-dev groff-base
