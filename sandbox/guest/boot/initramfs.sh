#!/busybox sh
# The first process of the emulated machine. It mounts the disk, copies this boot's files to it, and runs init.sh.
set -e
for module in $(/busybox cat /modules/order); do /busybox insmod "/modules/$module.ko"; done
/busybox mkdir -p /dev /disk
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 /dev/vda /disk
/busybox rm -rf /disk/etc/guest
/busybox cp -a /guest /disk/etc/guest
exec /busybox switch_root /disk /bin/sh /etc/guest/init.sh
