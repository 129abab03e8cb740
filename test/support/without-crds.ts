import type { KubeClient } from '../../kube/client';
import { DATABASE_GROUP, PLATFORM_GROUP } from '../../lib/api/v1/names';

/**
 * Returns a client that replaces Howdah's API groups with a group that was never installed. The real API server then
 * answers as if the CRDs were gone, while other tests keep their databases.
 */
export function withoutCrds(client: KubeClient): KubeClient {
  const other = client.with({});
  const url = other.transport.url.bind(other.transport);
  const ours = new RegExp(`^/apis/(${DATABASE_GROUP}|${PLATFORM_GROUP})/`);
  other.transport.url = (call) => url({ ...call, path: call.path.replace(ours, '/apis/gone.example.com/') });
  return other;
}
