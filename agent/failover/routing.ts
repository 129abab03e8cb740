import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../kube/client';
import { isConflict } from '../../kube/errors';
import { Service } from '../../kube/resources';
import { backoffDelay, hedged, PATIENT_TIMEOUT_MS } from '../../kube/retry';
import { clusterChildNames } from '../../lib/api/v1/names';
import { NO_POD, POD_NAME_LABEL, TERM_ANNOTATION } from '../../lib/api/wire/instance';
import type { Environment } from '../runtime/environment';
import { type Log, sparingWarner } from '../runtime/log';

/**
 * A candidate turns clients away by pg_hba.conf, and the former primary comes back read-only. Drivers take the errors
 * of both as final. So a candidate empties the Service, whose refusal they try again, and takes it once it is open.
 */
export type Destination = 'nowhere' | 'here';

/** Points the read-write Service. The term on it never falls, so a deposed primary cannot take it back. */
export async function routeWrites(
  client: KubeClient,
  { namespace, cluster, pod }: Environment,
  term: number,
  destination: Destination,
  stillLeading: () => boolean,
  log: Log,
): Promise<void> {
  const key = { namespace, name: clusterChildNames(cluster).readWriteService };
  const point = async (signal: AbortSignal): Promise<void> => {
    const options = { signal, timeoutMs: PATIENT_TIMEOUT_MS };
    const service = await client.get(Service, key, options);
    if (!service) throw new Error(`The Service ${key.name} does not exist.`);
    const routedIn = Number(service.metadata.annotations?.[TERM_ANNOTATION]);
    // A request to empty it may be slow, and must not undo the later one of its term.
    if (routedIn > term || (routedIn === term && destination === 'nowhere')) return;
    const metadata = {
      resourceVersion: service.metadata.resourceVersion,
      annotations: { [TERM_ANNOTATION]: String(term) },
    };
    const selector = { [POD_NAME_LABEL]: destination === 'here' ? pod : NO_POD };
    await client.patch(Service, key, { metadata, spec: { selector } }, options);
  };
  const warn = sparingWarner(log);
  for (let failures = 1; stillLeading(); failures++) {
    try {
      return await hedged(point, 2000);
    } catch (error) {
      if (!isConflict(error)) warn('Could not point the read-write Service', error);
      await sleep(backoffDelay(failures, { initialMs: 20, maxMs: 2000 }));
    }
  }
}
