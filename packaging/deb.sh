#!/bin/bash
# deb.sh DIRECTORY VERSION: packs what is installed in DIRECTORY/debian/procstat, beside DIRECTORY.
#
# The package's maintainer is $DEBFULLNAME <$DEBEMAIL>, or else the author of the last commit.
set -euo pipefail
umask 022

source=$(cd "$(dirname "$0")/.." && pwd)
version=$2
last_commit() { git -C "$source" log -1 --format="$1" 2>/dev/null; }

if ! maintainer="${DEBFULLNAME:-$(last_commit %an)} <${DEBEMAIL:-$(last_commit %ae)}>"; then
	echo "A package needs a maintainer; set DEBFULLNAME and DEBEMAIL" >&2
	exit 1
fi
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(last_commit %ct || date +%s)}

cd "$1"
root=debian/procstat
doc=$root/usr/share/doc/procstat
strip --remove-section=.comment --remove-section=.note $root/usr/bin/procstat
gzip -9n $root/usr/share/man/man1/procstat.1

cat >debian/changelog <<END
procstat ($version) unstable; urgency=medium

  * Release $version.

 -- $maintainer  $(date -Rud "@$SOURCE_DATE_EPOCH")
END
gzip -9n <debian/changelog >$doc/changelog.gz

cat - "$source/LICENSE" >$doc/copyright <<END
procstat is under the MIT licence, below. Its BPF programs may be used under
the GNU GPL, version 2, instead: see /usr/share/common-licenses/GPL-2.

The program contains the demanglers of libiberty, Copyright (C) Free Software
Foundation, Inc., under the GNU LGPL: see /usr/share/common-licenses/LGPL-2.1.

END

# libcapstone is loaded only when it is needed, so dpkg-shlibdeps does not see it.
cat >debian/control <<END
Source: procstat
Section: admin
Priority: optional
Maintainer: $maintainer

Package: procstat
Architecture: any
Depends: \${shlibs:Depends}, libcapstone$(pkg-config --modversion capstone | cut -d. -f1)
Suggests: prometheus-node-exporter
Description: show where a service's time goes
 procstat prints each process's time on each CPU, in waiting for one and in
 interrupts, and logs its forks and execs. It can also account system calls,
 time functions, split an operation into stages and draw a call tree. It uses
 BPF or ftrace, and needs no kernel module, compiler or script.
END

mkdir $root/DEBIAN
(cd $root && find lib usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum) >$root/DEBIAN/md5sums
dpkg-shlibdeps $root/usr/bin/procstat
dpkg-gencontrol -P$root
chmod -R u=rwX,go=rX $root
dpkg-deb --root-owner-group --build $root "$(dirname "$PWD")"
