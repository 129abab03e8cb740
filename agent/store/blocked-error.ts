import { messageOf } from '../../kube/errors';
import { StoreError } from './store-error';

/** Why a restore, an import or a standby cannot go on. Its reason and message end up in a condition. */
export class Obstacle extends Error {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/** @param reason For an error that brings none of its own. */
export function obstacleOf(error: unknown, reason: string): Obstacle {
  const named = error instanceof Obstacle || error instanceof StoreError;
  return new Obstacle(named ? error.reason : reason, messageOf(error));
}
