import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { FlowSchema } from '../../kube/resources';
import { CONTROLLER_NAME, DEFAULT_PLATFORM_NAMESPACE } from '../../lib/api/v1/names';
import { client } from '../support/client';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces';

/** The API server names the FlowSchema of each request in its answer, even if it then refuses the request. */
async function fetchFlowSchema(account: string, method: string, path: string): Promise<string | undefined> {
  const { transport } = client;
  const options = await transport.requestOptions();
  const headers = { ...options.headers, 'Impersonate-User': `system:serviceaccount:${account}` };
  const call = request(transport.url({ path }), { ...options, method, headers }).end();
  const [response] = (await once(call, 'response')) as [IncomingMessage];
  const uid = response.resume().headers['x-kubernetes-pf-flowschema-uid'];
  return (await client.list(FlowSchema)).find(({ metadata }) => metadata.uid === uid)?.metadata.name;
}

const controller = `${DEFAULT_PLATFORM_NAMESPACE}:${CONTROLLER_NAME}`;

test.each([
  ['shop:db', 'PATCH', `${LEASES}/shop/leases/db`, 'howdah-leases'],
  ['shop:db', 'GET', `${LEASES}/shop/leases/db`, 'howdah-leases'],
  [controller, 'PUT', `${LEASES}/${DEFAULT_PLATFORM_NAMESPACE}/leases/none`, 'howdah-leases'],
  ['shop:db', 'GET', '/api/v1/namespaces/shop/pods/db-0', 'service-accounts'],
  ['kube-system:other', 'GET', `${LEASES}/kube-system/leases/none`, 'system-leader-election'],
])('%s: %s %s goes by the FlowSchema %s', async (account, method, path, expected) => {
  expect(await fetchFlowSchema(account, method, path)).toBe(expected);
});
