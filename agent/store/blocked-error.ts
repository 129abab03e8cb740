import { getErrorMessage } from '../../kube/errors';
import { StoreError } from './store-error';

/**
 * An error that keeps a restore, an import or a standby from going on. Its reason and message appear in a condition.
 */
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
