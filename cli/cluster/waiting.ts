import { setTimeout as sleep } from 'node:timers/promises';
import { isTransient, messageOf } from '../../kube/errors';
import { findServingInstance, getInstance, type Instance, type Survey, takeSurvey } from './survey';
import type { Target } from './target';

export interface WaitOptions {
  /** In milliseconds. */
  readonly timeout: number;
}

/** The outcome, or a sentence on how things stand. */
export type Progress<T> = { readonly done: T } | { readonly waiting: string };

const POLL_MS = 250;

/** Progress goes to standard error, so that standard output holds the result alone. */
export function printProgress(message: string): void {
  console.error(message);
}

export async function waitFor<T>(
  target: Target,
  what: string,
  { timeout }: WaitOptions,
  check: (survey: Survey) => Progress<T>,
): Promise<T> {
  const deadline = performance.now() + timeout;
  let last: string | undefined;
  for (;;) {
    const progress = await takeSurvey(target).then(check, (error: unknown) => {
      if (isTransient(error)) return { waiting: messageOf(error) };
      throw error;
    });
    if ('done' in progress) return progress.done;
    if (progress.waiting !== last) printProgress(`  ${(last = progress.waiting)}`);
    if (performance.now() > deadline) {
      throw new Error(
        `Gave up waiting for ${what} after ${timeout / 1000} s, but the cluster goes on with it. ` +
          `Follow it with \`howdah status ${target.name} -n ${target.namespace}\`.`,
      );
    }
    await sleep(POLL_MS);
  }
}

function describeInstance({ name, state, message = state, unreachable }: Instance): string {
  return unreachable ? `${name} does not answer.` : `${name}: ${message}`;
}

/** Done once a primary of a later term serves, whichever instance that is. */
export function checkNewPrimary(survey: Survey, afterTerm: number, expected: string): Progress<string> {
  const serving = findServingInstance(survey);
  if (serving?.live && (survey.record?.term ?? 0) > afterTerm) return { done: serving.name };
  return { waiting: describeInstance(getInstance(survey, survey.primary ?? expected)) };
}

/** Done once the instance serves from a server other than the one that it had in `before`. */
export function checkRestarted(survey: Survey, before: Instance): Progress<Instance> {
  const now = getInstance(survey, before.name);
  const startedAt = now.report?.startedAt;
  const isNew = startedAt !== undefined && startedAt !== before.report?.startedAt;
  return now.live && now.ready && isNew ? { done: now } : { waiting: describeInstance(now) };
}

/** Done once the standby has replayed all that the primary had when it was seen. */
export function checkCaughtUp(survey: Survey, name: string, primary: Instance): Progress<Instance> {
  const now = getInstance(survey, name);
  const { position = 0, lagBytes = 0 } = now.report ?? {};
  const replayed = position - lagBytes >= (primary.report?.position ?? 0);
  return now.live && now.ready && replayed ? { done: now } : { waiting: describeInstance(now) };
}
