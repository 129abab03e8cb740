import { isConflict } from '../../kube/errors';
import type { CircuitBreaker } from './breaker';
import { again, combineOutcomes, done, errorToOutcome, explainError, type Outcome } from './outcome';

/**
 * One independent part of reconciling an object. Returning nothing is the same as returning `done()`. A thrown error
 * becomes a retry or a terminal outcome.
 */
export type Concern = () => Promise<Outcome | void>;

export interface Failure {
  readonly concern: string;
  readonly reason: string;
  readonly message: string;
}

export interface ConcernsReport {
  /** What the reconciler should return. */
  readonly outcome: Outcome;
  /** The concerns that failed. Write conflicts are retried but not listed, because they are normal. */
  readonly failures: readonly Failure[];
}

async function attempt(concern: Concern): Promise<Outcome> {
  try {
    return (await concern()) ?? done();
  } catch (error) {
    return errorToOutcome(error);
  }
}

/**
 * Runs each concern in turn, even if earlier concerns failed. A concern whose circuit is open is skipped, and its last
 * failure is reported again.
 */
export async function runConcerns(
  key: string,
  concerns: Readonly<Record<string, Concern>>,
  breaker: CircuitBreaker,
): Promise<ConcernsReport & { readonly outcomes: readonly Outcome[] }> {
  const outcomes: Outcome[] = [];
  const failures: Failure[] = [];
  for (const [concern, run] of Object.entries(concerns)) {
    const openCircuit = breaker.findOpenCircuit(key, concern);
    if (openCircuit) {
      outcomes.push(again(openCircuit.remainingMs));
      failures.push({ concern, ...explainError(openCircuit.error) });
      continue;
    }
    const outcome = await attempt(run);
    outcomes.push(outcome);
    if (!('error' in outcome)) {
      breaker.recordSuccess(key, concern);
    } else if (!isConflict(outcome.error)) {
      if (outcome.kind === 'retry') breaker.recordFailure(key, concern, outcome.error);
      failures.push({ concern, ...explainError(outcome.error) });
    }
  }
  return { outcome: combineOutcomes(outcomes), outcomes, failures };
}
