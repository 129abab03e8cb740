/** Something that the spec asks for, and that is not so. */
export interface PendingChange {
  readonly reason: string;
  readonly message: string;
}

export interface ChangeFindings {
  /** It waits for a person, or for the maintenance window. */
  readonly pending?: PendingChange;
  /** It is being made so. */
  readonly underWay?: PendingChange;
}
