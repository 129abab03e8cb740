/** A fault with a reason for a condition. Its message names the cause and the fix, and is the same at each try. */
export class StoreError extends Error {
  constructor(
    readonly reason: string,
    message: string,
    /** pgBackRest's, which tells its kinds of error apart. */
    readonly exitCode?: number,
  ) {
    super(message);
  }
}
