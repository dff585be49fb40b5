#!/bin/bash
# Starts the guest's daemons, runs the job, and powers off.
set -e
trap 'echo o > /proc/sysrq-trigger; sleep 60' EXIT
export PATH=/usr/sbin:/usr/bin BERTH_IN_GUEST=1 PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 TMPDIR=/run/tests

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs dev /dev
mount -t tmpfs -o mode=755 run /run
mount -t tmpfs -o mode=755 state /var/lib
mkdir -p /run/tests /run/lock /dev/shm /etc/iscsi
ip link set lo up

echo InitiatorName=iqn.2026-01.test:guest > /etc/iscsi/initiatorname.iscsi
sed -i '/^iscsid.startup/d' /etc/iscsi/iscsid.conf
cat > /etc/multipath.conf <<CONFIG
defaults {
  find_multipaths yes
  polling_interval 1
}
blacklist {
  devnode "^loop"
  device {
    vendor IET
    product SINGLE
  }
}
CONFIG

/usr/lib/systemd/systemd-udevd --daemon --resolve-names=never 2> /run/udevd.log
tgtd --iscsi portal=127.0.0.1:3260
iscsid
multipathd

status=0
bash /exchange/job.sh || status=$?
echo $status > /exchange/status
sync
