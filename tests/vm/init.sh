#!/busybox sh
# shellcheck shell=dash
# A guest's first process. A tree of the host's becomes its root, read-only under a layer in memory.
# The job's directory, the one place that it can write to for real, appears as /run/job.
set -e
/busybox mkdir -p /bin /lower /layer /guest
/busybox --install /bin
for module in /*.ko; do
	insmod "$module"
done

from_host() { mount -t 9p -o "trans=virtio,version=9p2000.L,msize=262144,$3" "$1" "$2"; }
from_host root /lower ro,cache=loose
mount -t tmpfs layer /layer
mkdir /layer/changes /layer/work
mount -t overlay -o lowerdir=/lower,upperdir=/layer/changes,workdir=/layer/work root /guest

while read -r type place; do
	mkdir -p "/guest$place"
	mount -t "$type" "$type" "/guest$place"
done <<END
proc /proc
sysfs /sys
securityfs /sys/kernel/security
cgroup2 /sys/fs/cgroup
devtmpfs /dev
devpts /dev/pts
tmpfs /run
END
mkdir /guest/run/job /guest/run/project
from_host project /guest/run/project ro,cache=loose
from_host job /guest/run/job rw
ip link set lo up
exec switch_root /guest /bin/sh /run/job/script
