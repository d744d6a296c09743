#!/busybox sh
# shellcheck shell=dash
# A guest's first process. The host's files become its root, read-only under a layer in memory, and
# the job's directory, the one place that it can write to for real, appears as /run/job.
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
mkdir /guest/run/job
from_host job /guest/run/job rw
ip link set lo up
exec switch_root /guest /bin/sh /run/job/script
