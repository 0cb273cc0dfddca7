# shellcheck shell=bash
# What the tests set up inside a throwaway root.

# spy PROGRAM: logs the arguments of each call in /run/PROGRAM.log.
spy() {
  printf '#!/bin/sh\necho "$*" >>/run/%s.log\nexec %s "$@"\n' "$1" "$(command -v "$1")" >"/usr/local/sbin/$1"
  chmod +x "/usr/local/sbin/$1"
}

# make_deb NAME VERSION [FIELD...]: a package in /srv/apt, with one configuration file and what is in /tmp/deb/NAME.
make_deb() {
  local tree=/tmp/deb/$1
  mkdir -p "$tree/DEBIAN" "$tree/etc/demo" /srv/apt
  echo "$2" >"$tree/etc/demo/$1"
  echo "/etc/demo/$1" >"$tree/DEBIAN/conffiles"
  printf '%s\n' "Package: $1" "Version: $2" 'Architecture: all' 'Maintainer: none' 'Description: demo' "${@:3}" \
    >"$tree/DEBIAN/control"
  dpkg-deb --build -Znone "$tree" "/srv/apt/$1_${2#*:}.deb" >/dev/null
}

# make_key NAME: exports /srv/NAME.asc and /srv/NAME.gpg.
make_key() {
  gpg --quiet --batch --passphrase '' --quick-generate-key "$1" rsa2048 sign never 2>/dev/null
  gpg --export --armor "$1" >"/srv/$1.asc"
  gpg --export "$1" >"/srv/$1.gpg"
}

# index_debs KEY: makes /srv/apt a flat repository, signed unless KEY is empty.
index_debs() (
  cd /srv/apt || exit
  apt-ftparchive packages . >Packages
  apt-ftparchive release . >/tmp/Release
  if [ "$1" ]; then gpg --batch --yes --local-user "$1" --clearsign --output InRelease /tmp/Release; fi
)

use_debs() {
  index_debs ''
  echo 'deb [trusted=yes] file:/srv/apt ./' >/etc/apt/sources.list
}

# be_distribution ID VERSION. Debian's rpm would otherwise keep its database in root's home, and zypper
# fails on an empty one.
be_distribution() {
  printf 'ID=%s\nVERSION_ID=%s\n' "$1" "$2" >/etc/os-release
  mkdir -p /etc/rpm
  printf '%s\n' '%_dbpath /var/lib/rpm' '%__gpg /usr/bin/gpg' >/etc/rpm/macros
  make_rpm base 1.0
  rpm --install /srv/rpm/noarch/base-1.0-1.noarch.rpm
}

# make_rpm NAME VERSION [TAG]: a package in /srv/rpm.
make_rpm() {
  printf '%s\n' "Name: $1" "Version: $2" 'Release: 1' 'Summary: demo' 'License: MIT' 'BuildArch: noarch' "${3-}" \
    %description demo %files >/tmp/demo.spec
  rpmbuild --quiet -bb --define '_rpmdir /srv/rpm' /tmp/demo.spec
}

use_rpms() {
  createrepo_c --quiet /srv/rpm
  mkdir -p /etc/yum.repos.d /etc/zypp/repos.d
  printf '[demo]\nname=demo\nbaseurl=file:///srv/rpm\ngpgcheck=0\n' |
    tee /etc/yum.repos.d/demo.repo >/etc/zypp/repos.d/demo.repo
}

# Gives /srv/rpm the group `tools`, the environment `workplace`, and the streams 18 and 20 of the module `node`.
add_groups_and_modules() {
  cat >/srv/comps.xml <<'END'
<comps>
  <group><id>tools</id><name>Demo Tools</name><description>demo</description><packagelist>
    <packagereq type="mandatory">alpha</packagereq><packagereq type="mandatory">not-in-any-source</packagereq>
    <packagereq type="default">tool</packagereq><packagereq type="optional">extra</packagereq>
  </packagelist></group>
  <environment><id>workplace</id><name>Demo Workplace</name><description>demo</description>
    <grouplist><groupid>tools</groupid></grouplist>
  </environment>
</comps>
END
  for stream in 18 20; do
    printf '%s\n' --- 'document: modulemd' 'version: 2' \
      "data: {name: node, stream: '$stream', version: 1, context: c0ffee42, arch: noarch, summary: demo," \
      "  description: demo, license: {module: [MIT]}, artifacts: {rpms: ['node-0:$stream.0-1.noarch']}}" ...
  done >/srv/modules.yaml
  createrepo_c --quiet --groupfile /srv/comps.xml /srv/rpm
  modifyrepo_c --mdtype=modules /srv/modules.yaml /srv/rpm/repodata
}

# Gives dnf its versionlock plugin.
add_versionlock() {
  local from=$DSCC_TOOLS/dnf-plugins python=usr/lib/python3/dist-packages
  cp -r "$from/$python"/{dnfpluginscore,dateutil,six.py} "/$python/"
  install -D -m 644 -t "/$python/dnf-plugins" "$from/$python/dnf-plugins/versionlock.py"
  install -D -m 644 -t /etc/dnf/plugins "$from"/etc/dnf/plugins/versionlock.*
}

# Starts snapd with no store. It first tries to mount an image, and a root has no loop device, so that is unpacked.
start_snapd() {
  cat >/usr/local/sbin/mount <<'END'
#!/bin/sh
[ "$1 $2" = '-t squashfs' ] || exec /usr/bin/mount "$@"
/usr/bin/mount -t tmpfs snap "$4" && unsquashfs -force -quiet -dest "$4" "$3"
END
  chmod +x /usr/local/sbin/mount
  # Without a fresh list of the store's names, it spends half a minute trying to fetch one.
  install -D /dev/null /var/cache/snapd/names
  systemctl set-environment SNAPPY_FORCE_API_URL=http://127.0.0.1:9/ SNAPPY_FORCE_SAS_URL=http://127.0.0.1:9/
  systemctl start snapd.socket snapd
  snap wait system seed.loaded
  snap set system store.access=offline
}

# make_unit NAME [FOLDER]: a service that logs its starts and reloads in /run/NAME.log.
make_unit() {
  mkdir -p "${2:-/lib/systemd/system}"
  printf '%s\n' '[Service]' "ExecStartPre=sh -c 'echo start >>/run/$1.log'" 'ExecStart=sleep infinity' \
    "ExecReload=sh -c 'echo reload >>/run/$1.log'" '[Install]' 'WantedBy=multi-user.target' \
    >"${2:-/lib/systemd/system}/$1.service"
}
