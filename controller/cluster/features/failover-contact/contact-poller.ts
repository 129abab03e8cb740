import { get } from 'node:http';
import { formatKey, type ObjectKey } from '../../../../kube/objects';
import type { Pod } from '../../../../kube/resources';
import { tryParseStored } from '../../../../lib/api/schema/stored-format';
import { STATUS_PORT } from '../../../../lib/api/wire/instance';
import { API_CONTACT_PATH, apiContactSchema } from '../../../../lib/api/wire/status-port';

const INTERVAL_MS = 30_000;
const ANSWER_TIMEOUT_MS = 5000;
const MAX_ANSWER_LENGTH = 4096;

interface PolledCluster {
  pods: readonly Pod[];
  /** The pods that cannot reach the API server. This is undefined until the agents have been asked once. */
  cutOff: readonly string[] | undefined;
}

/**
 * Asks each agent whether it reaches the API server. A network policy may cut off all of a cluster's agents at once, so
 * none of them can be relied on to write that down. Only a changed answer causes a reconciliation, so an idle fleet
 * still writes nothing.
 */
export class ContactPoller {
  private readonly clusters = new Map<string, PolledCluster>();

  /** @param onChange Asks for a reconciliation. */
  constructor(
    private readonly onChange: (key: ObjectKey) => void,
    private readonly ask: (pod: Pod) => Promise<boolean | undefined> = fetchApiContact,
  ) {}

  /** Returns the pods that are known to be cut off, and makes sure that the given pods are polled from now on. */
  follow(key: ObjectKey, pods: readonly Pod[]): readonly string[] | undefined {
    const known = this.clusters.get(formatKey(key));
    const polled = known ?? { pods, cutOff: undefined };
    polled.pods = pods;
    if (!known) {
      this.clusters.set(formatKey(key), polled);
      // A controller that has just started must not ask the whole fleet at once.
      this.schedule(key, polled, Math.random() * INTERVAL_MS);
    }
    return polled.cutOff?.filter((name) => pods.some(({ metadata }) => metadata.name === name));
  }

  forget(key: ObjectKey): void {
    this.clusters.delete(formatKey(key));
  }

  private schedule(key: ObjectKey, polled: PolledCluster, delayMs: number): void {
    setTimeout(() => void this.poll(key, polled), delayMs).unref();
  }

  private async poll(key: ObjectKey, polled: PolledCluster): Promise<void> {
    if (this.clusters.get(formatKey(key)) !== polled) return;
    const { pods, cutOff: before } = polled;
    const answers = await Promise.all(pods.map((pod) => this.ask(pod)));
    polled.cutOff = pods.flatMap(({ metadata }, index) => (answers[index] === false ? [metadata.name] : [])).sort();
    if (polled.cutOff.join() !== before?.join()) this.onChange(key);
    this.schedule(key, polled, INTERVAL_MS);
  }
}

/** Resolves to `undefined` if the agent does not run, does not answer, or is too old to know the question. */
function fetchApiContact({ metadata, status }: Pod): Promise<boolean | undefined> {
  const host = status?.podIP;
  if (!host || metadata.deletionTimestamp) return Promise.resolve(undefined);
  return new Promise<string>((resolve, reject) => {
    const signal = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
    const request = get({ host, port: STATUS_PORT, path: API_CONTACT_PATH, agent: false, signal }, (response) => {
      let body = '';
      response.setEncoding('utf8').on('error', reject);
      response.on('data', (chunk: string) => {
        body += chunk;
        if (body.length > MAX_ANSWER_LENGTH) request.destroy(new Error('The answer is too long.'));
      });
      response.on('end', () => resolve(body));
    }).on('error', reject);
  })
    .then((body) => tryParseStored('The answer', apiContactSchema, body))
    .then((answer) => (answer?.instance === formatKey(metadata) ? answer.reachable : undefined))
    .catch(() => undefined);
}
