import { getErrorMessage } from '../../kube/errors';

/**
 * An error of the object store, with a reason for a condition. The message names the cause and the fix, and stays the
 * same from one attempt to the next.
 */
export class StoreError extends Error {
  constructor(
    readonly reason: string,
    message: string,
    /** The exit code of pgBackRest, which tells its kinds of error apart. */
    readonly exitCode?: number,
  ) {
    super(message);
  }
}

/** An error that blocks a restore, an import or a standby. Its reason and message appear in a condition. */
export class BlockedError extends Error {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/** @param fallbackReason The reason to use if the error has none of its own. */
export function toBlockedError(error: unknown, fallbackReason: string): BlockedError {
  const hasReason = error instanceof BlockedError || error instanceof StoreError;
  return new BlockedError(hasReason ? error.reason : fallbackReason, getErrorMessage(error));
}
