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

/** @param reason For an error that brings none of its own. */
export function toBlockedError(error: unknown, reason: string): BlockedError {
  const named = error instanceof BlockedError || error instanceof StoreError;
  return new BlockedError(named ? error.reason : reason, getErrorMessage(error));
}
