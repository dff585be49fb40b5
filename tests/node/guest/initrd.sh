#!/busybox sh
# The guest's first process. It assembles the root and hands over to init.sh.
set -e
/busybox mkdir -p /bin /host /packages /changes /new
/busybox --install -s /bin
export PATH=/bin
# A module for a processor feature that is absent fails to load, and has a generic stand-in.
for module in /*.ko; do insmod "$module" 2>/missing-modules || true; done

options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o "$options,cache=loose,ro" host /host
mount -t 9p -o "$options,cache=loose,ro" packages /packages
mount -t tmpfs changes /changes
mkdir /changes/upper /changes/work
mount -t overlay -o lowerdir=/packages:/host,upperdir=/changes/upper,workdir=/changes/work root /new
mkdir /new/exchange
mount -t 9p -o "$options" exchange /new/exchange
exec switch_root /new /bin/bash /exchange/init.sh
