import { getErrorMessage } from '../../kube/errors';
import { StoreError } from './store-error';

/** Why a restore, an import or a standby cannot go on. Its reason and message end up in a condition. */
export class BlockedError extends Error {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/** @param fallbackReason For an error that brings none of its own. */
export function toBlockedError(error: unknown, fallbackReason: string): BlockedError {
  const hasReason = error instanceof BlockedError || error instanceof StoreError;
  return new BlockedError(hasReason ? error.reason : fallbackReason, getErrorMessage(error));
}
