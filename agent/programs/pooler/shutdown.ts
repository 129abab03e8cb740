import { SERVICE_LAG_MS } from '../../../lib/api/derive/pod-termination';

/**
 * If no other pod is ready, the Service keeps sending clients to a terminating pod. This much silence shows that it has
 * stopped.
 */
const QUIET_MS = 5000;
const HOLD_AFTER_MS = 40_000;
/** This limit lies inside the pod's termination grace period. */
const EXIT_AFTER_MS = 55_000;

export interface ShutdownState {
  readonly sinceMs: number;
  readonly clients: number;
  /** For how long no client has been connected, and no transaction has run. */
  readonly quietMs: number;
  /** Whether the clients are held, and no transaction is left. */
  readonly drained: boolean;
}

export type ShutdownStep = 'serve' | 'shed' | 'hold' | 'exit';

/**
 * Decides what a terminating pooler does. It serves as usual until every node has removed it from the Service. Then it
 * disconnects clients as they become idle (`shed`), and finally the busy ones, between two transactions (`hold`).
 */
export function decideShutdownStep({ sinceMs, clients, quietMs, drained }: ShutdownState): ShutdownStep {
  if (sinceMs < SERVICE_LAG_MS) return 'serve';
  if ((clients === 0 && quietMs >= QUIET_MS) || sinceMs >= EXIT_AFTER_MS) return 'exit';
  if (sinceMs < HOLD_AFTER_MS) return 'shed';
  return drained ? 'exit' : 'hold';
}
