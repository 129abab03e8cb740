import { SERVICE_LAG_MS } from '../../../lib/api/derive/pod-termination';

/** With no other pod ready, the Service goes on sending clients to an ending one. This much silence shows that it does not. */
const QUIET_MS = 5000;
const HOLD_AFTER_MS = 40_000;
/** Inside the pod's grace period. */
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
 * An ending pod serves as usual until every node has taken it out of the Service. Then it lets go of its clients as
 * they fall idle, and at last of the busy ones, between two transactions.
 */
export function decideShutdownStep({ sinceMs, clients, quietMs, drained }: ShutdownState): ShutdownStep {
  if (sinceMs < SERVICE_LAG_MS) return 'serve';
  if ((clients === 0 && quietMs >= QUIET_MS) || sinceMs >= EXIT_AFTER_MS) return 'exit';
  if (sinceMs < HOLD_AFTER_MS) return 'shed';
  return drained ? 'exit' : 'hold';
}
