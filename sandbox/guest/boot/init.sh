# Brings the guest up as far as containerd, and runs the task of this boot: import.sh or node.sh.
# If a command fails, this process ends, the kernel panics, and QEMU exits.
set -e
export PATH=/usr/sbin:/usr/bin
. /etc/guest/settings
# The node's Go programs would otherwise spend much of the emulated CPUs on garbage collection and waking threads.
export GOGC=400 GOMAXPROCS=1

mkdir -p /proc /sys /dev /run /tmp /var/log
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t devtmpfs dev /dev
mkdir -p /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t tmpfs run /run
mount --make-rshared /
ip link set lo up
modprobe overlay

# Runs a program in the background, and starts it again whenever it exits.
keep_running() {
  (while :; do "$@" >>"/var/log/$1.log" 2>&1 || sleep 1; done) &
}

keep_running containerd --config /etc/guest/containerd.toml
until [ -S /run/containerd/containerd.sock ]; do sleep 0.5; done

. "/etc/guest/$TASK.sh"
