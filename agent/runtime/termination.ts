/**
 * Calls the listener when the kubelet asks the container to end. The kubelet sends the image's stop signal, which is
 * SIGINT in the official PostgreSQL images and in those that are built on them.
 */
export function onTermination(listener: () => void): void {
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, listener);
}
