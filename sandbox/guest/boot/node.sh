# Makes the guest a node of the sandbox's cluster.
modprobe -a virtio_net br_netfilter veth nf_conntrack nf_tables loop
busybox hostname "$NODE_NAME"
echo "$MACHINE_ID" >/etc/machine-id
echo "127.0.0.1 localhost" >/etc/hosts
echo 1 >/proc/sys/net/ipv4/ip_forward

ip address add "$NODE_ADDRESS/32" dev eth0
ip link set eth0 up
ip route add default via "$GATEWAY" dev eth0 onlink
# Without this route, the sandbox would translate Service addresses too, which would hide a broken kube-proxy.
ip route add unreachable "$SERVICE_RANGE"

mkdir -p /volumes
for file in /volumes/*.img; do
  [ ! -f "$file" ] || mount -o loop "$file" "${file%.img}"
done

keep_running busybox nc -ll -p "$COMMAND_PORT" -e /bin/sh /etc/guest/command.sh
keep_running kube-proxy --config /etc/guest/kube-proxy.json --hostname-override "$NODE_NAME"
# By default the kubelet measures containers every ten seconds, which takes much of an emulated CPU.
keep_running kubelet --config /etc/guest/kubelet.json --kubeconfig /etc/guest/kubeconfig --node-ip "$NODE_ADDRESS" \
  --node-labels topology.kubernetes.io/zone=guest --housekeeping-interval 60s

# This shell is process 1, so it also reaps orphaned processes while it waits.
wait
