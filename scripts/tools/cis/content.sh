# shellcheck shell=bash
# OpenSCAP's rules for Debian, from the SCAP Security Guide. Only unstable's package has the CIS profiles of both releases.
folder=$DSCC_TOOLS/cis/content
rm -rf "$folder.new"
mkdir -p "$folder.new/apt/lists/partial"
cd "$folder.new/apt" || exit
echo 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian sid main' >sources.list
# This machine's own sources and lists stay as they are.
unstable=(
  -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$PWD/lists"
  -o "Dir::Cache=$PWD" -o APT::Sandbox::User=root
)
apt-get "${unstable[@]}" update
apt-get "${unstable[@]}" download ssg-debian
dpkg-deb --extract ssg-debian_*.deb .
mv usr/share/xml/scap/ssg/content/ssg-debian1[23]-ds.xml ..
cd /
rm -r "$folder.new/apt"
# shellcheck source=scripts/tools/lib/debian.sh
. "$RECIPES/lib/debian.sh"
put_in_place "$folder"
