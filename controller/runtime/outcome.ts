import { ApiError, ConnectionError, isPermanent, messageOf } from '../../kube/errors';

/** What a reconciler asks of the queue. Whatever it asks, a change to the object or a child runs it again. */
export type Outcome =
  | { readonly kind: 'done' }
  | { readonly kind: 'again'; readonly afterMs: number }
  | { readonly kind: 'retry'; readonly error: unknown }
  | { readonly kind: 'terminal'; readonly error: unknown };

/** Nothing is left to do. */
export function done(): Outcome {
  return { kind: 'done' };
}

/** Nothing is wrong, but look again after this time. */
export function again(afterMs: number): Outcome {
  return { kind: 'again', afterMs };
}

/** It failed: try again with backoff. */
export function retry(error: unknown): Outcome {
  return { kind: 'retry', error };
}

/** It failed, and will until something changes. */
export function terminal(error: unknown): Outcome {
  return { kind: 'terminal', error };
}

/** A failure with a reason of its own, for conditions and events. The message should say what to do. */
export class ReconcileError extends Error {
  override readonly name = 'ReconcileError';

  constructor(
    readonly reason: string,
    message: string,
    readonly options: { readonly terminal?: boolean } = {},
  ) {
    super(message);
  }
}

/** What a thrown error amounts to. An unknown error is retried, since giving up wrongly costs more. */
export function errorToOutcome(error: unknown): Outcome {
  const isTerminal = error instanceof ReconcileError ? error.options.terminal : isPermanent(error);
  return isTerminal ? terminal(error) : retry(error);
}

export function explain(error: unknown): { reason: string; message: string } {
  const message = messageOf(error);
  if (error instanceof ReconcileError) return { reason: error.reason, message };
  if (error instanceof ApiError) return { reason: error.reason || 'ApiError', message };
  return { reason: error instanceof ConnectionError ? 'ApiUnreachable' : 'InternalError', message };
}

const URGENCY = { retry: 3, again: 2, terminal: 1, done: 0 };

/** The outcome that serves all of them: a retry before the soonest timer, and that before giving up. */
export function combine(outcomes: readonly Outcome[]): Outcome {
  return outcomes.reduce((a, b) => {
    if (a.kind === 'again' && b.kind === 'again') return b.afterMs < a.afterMs ? b : a;
    return URGENCY[b.kind] > URGENCY[a.kind] ? b : a;
  }, done());
}
