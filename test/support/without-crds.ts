import type { KubeClient } from '../../kube/client';
import { DATABASE_GROUP, PLATFORM_GROUP } from '../../lib/api/v1/names';

/**
 * A client that asks for a group which was never installed whenever it means one of Howdah's. So the real API server
 * answers as it does with the CRDs gone, while other tests keep their databases.
 */
export function withoutCrds(client: KubeClient): KubeClient {
  const other = client.with({});
  const url = other.transport.url.bind(other.transport);
  const ours = new RegExp(`^/apis/(${DATABASE_GROUP}|${PLATFORM_GROUP})/`);
  other.transport.url = (call) => url({ ...call, path: call.path.replace(ours, '/apis/gone.example.com/') });
  return other;
}
