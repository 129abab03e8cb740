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
