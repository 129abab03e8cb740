const POLL_MS = 200;

/**
 * Runs work with a signal that aborts when `outer` does, or soon after `isOff` has become true.
 *
 * @param reason What the signal aborts with in the second case.
 */
export async function cancellable<T>(
  outer: AbortSignal,
  isOff: () => boolean,
  work: (signal: AbortSignal) => Promise<T>,
  reason?: Error,
): Promise<T> {
  const off = new AbortController();
  const watch = setInterval(() => isOff() && off.abort(reason), POLL_MS);
  try {
    return await work(AbortSignal.any([outer, off.signal]));
  } finally {
    clearInterval(watch);
  }
}
