# Imports each of IMAGES from a disk of its own, which holds an OCI layout as a tar archive, and powers off.
set -- /dev/vd[b-z]
for image in $IMAGES; do
  # Without a base name, the layout's tag becomes a second image name, which the kubelet then fails to look up.
  ctr --namespace k8s.io images import --index-name "$image" --base-name "${image%:*}-layout" "$1"
  shift
done
sync
echo "The images are imported."
busybox poweroff -f
