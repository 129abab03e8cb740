import { get } from 'node:http';
import { getErrorMessage } from '../../../../kube/errors';
import { type InstanceLoad, instanceLoadSchema, LOAD_PATH } from '../../../../lib/api/wire/status-port';

export const ANSWER_TIMEOUT_MS = 5000;
const MAX_ANSWER_LENGTH = 16_384;

export interface Load {
  readonly activeConnections: number;
  /** The rate is `undefined` until there are two answers to compare. */
  readonly readsPerSecond: number | undefined;
  readonly lagBytes: number | undefined;
}

type Unanswered = { readonly kind: 'missing'; readonly error: string } | { readonly kind: 'outdated' };

export type Answer = { readonly kind: 'answered'; readonly server: InstanceLoad['server'] } | Unanswered;

/** The measured load of one instance, or why there is none. */
export type Reading = ({ readonly kind: 'load' } & Load) | Unanswered;

/**
 * Asks an agent for its load, and never rejects. The pod is a tenant's, so the answer is bounded in time and size, and
 * no redirect is followed.
 *
 * @param instance The `<namespace>/<pod>` that should be at the address.
 */
export function fetchAgentLoad(host: string, port: number, instance: string): Promise<Answer> {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(ANSWER_TIMEOUT_MS);
    const fail = (error: unknown): void =>
      resolve({ kind: 'missing', error: signal.aborted ? 'no answer in time' : getErrorMessage(error) });
    const request = get({ host, port, path: LOAD_PATH, agent: false, signal }, (response) => {
      let body = '';
      response.setEncoding('utf8').on('error', fail);
      response.on('data', (chunk: string) => {
        if ((body += chunk).length <= MAX_ANSWER_LENGTH) return;
        fail('its answer is too long');
        request.destroy();
      });
      response.on('end', () => resolve(parseAnswer(response.statusCode, body, instance)));
    }).on('error', fail);
  });
}

function parseAnswer(status: number | undefined, body: string, instance: string): Answer {
  if (status === 404) return { kind: 'outdated' };
  if (status !== 200) return { kind: 'missing', error: `its agent answers with HTTP ${status}` };
  try {
    const load = instanceLoadSchema.parse(JSON.parse(body));
    if (load.instance === instance) return { kind: 'answered', server: load.server };
    return { kind: 'missing', error: 'another pod has its address' };
  } catch {
    return { kind: 'missing', error: 'its answer cannot be read' };
  }
}

/** Turns counters into a rate, by comparing them with the previous answer. */
export function computeReading(answer: Answer, previous: Answer | undefined): Reading {
  if (answer.kind !== 'answered') return answer;
  const { server } = answer;
  if (!server) return { kind: 'load', activeConnections: 0, readsPerSecond: 0, lagBytes: 0 };
  const before = previous?.kind === 'answered' ? previous.server : undefined;
  // The count falls when a database is dropped, or its statistics are reset.
  const comparable = before?.epoch === server.epoch && before.atMs < server.atMs;
  const readsPerSecond =
    comparable && before.transactions <= server.transactions
      ? Math.max(0, server.transactions - before.transactions - (server.writes - before.writes)) /
        ((server.atMs - before.atMs) / 1000)
      : undefined;
  return { kind: 'load', activeConnections: server.activeConnections, readsPerSecond, lagBytes: server.lagBytes };
}
