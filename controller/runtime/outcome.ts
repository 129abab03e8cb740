import { ApiError, ConnectionError, getErrorMessage, isPermanent } from '../../kube/errors';

/**
 * Tells the queue when to run the reconciler again. Whatever the outcome, a change to the object or a child also starts
 * a run.
 */
export type Outcome =
  | { readonly kind: 'done' }
  | { readonly kind: 'again'; readonly afterMs: number }
  | { readonly kind: 'retry'; readonly error: unknown }
  | { readonly kind: 'terminal'; readonly error: unknown };

/** Nothing is left to do. */
export function done(): Outcome {
  return { kind: 'done' };
}

/** Nothing is wrong, but the reconciler should run again after this time. */
export function again(afterMs: number): Outcome {
  return { kind: 'again', afterMs };
}

/** The run failed, and should be retried with backoff. */
export function retry(error: unknown): Outcome {
  return { kind: 'retry', error };
}

/** The run failed, and retrying cannot help until something changes. */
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

/**
 * Turns a thrown error into an outcome. An unknown error is retried, since a needless retry does less harm than giving
 * up by mistake.
 */
export function errorToOutcome(error: unknown): Outcome {
  const isTerminal = error instanceof ReconcileError ? error.options.terminal : isPermanent(error);
  return isTerminal ? terminal(error) : retry(error);
}

export function explainError(error: unknown): { reason: string; message: string } {
  const message = getErrorMessage(error);
  if (error instanceof ReconcileError) return { reason: error.reason, message };
  if (error instanceof ApiError) return { reason: error.reason || 'ApiError', message };
  return { reason: error instanceof ConnectionError ? 'ApiUnreachable' : 'InternalError', message };
}

const URGENCY = { retry: 3, again: 2, terminal: 1, done: 0 };

/** Returns the most urgent outcome: a retry comes first, then the soonest timer, then a terminal failure. */
export function combineOutcomes(outcomes: readonly Outcome[]): Outcome {
  return outcomes.reduce((a, b) => {
    if (a.kind === 'again' && b.kind === 'again') return b.afterMs < a.afterMs ? b : a;
    return URGENCY[b.kind] > URGENCY[a.kind] ? b : a;
  }, done());
}
