/** What other features may ask of the backup feature while this instance archives WAL. */
export interface ActiveArchiver {
  /** Takes a backup outside the schedule. The backup is incremental if there is an earlier one to build on. */
  backUpNow(cause: string, signal: AbortSignal): Promise<void>;
  /** Resolves once every commit so far is archived, so that a restore can reach it. */
  archiveAll(): Promise<void>;
}

/** Lets any feature call the backup feature without importing it. */
export class ArchivingService implements ActiveArchiver {
  private current: { readonly archiver: ActiveArchiver; readonly lifetime: AbortSignal } | undefined;

  /** Forwards calls to `archiver` until `lifetime` is aborted. */
  register(archiver: ActiveArchiver, lifetime: AbortSignal): void {
    this.current = { archiver, lifetime };
  }

  async backUpNow(cause: string, signal: AbortSignal): Promise<void> {
    await this.getArchiver().backUpNow(cause, signal);
  }

  async archiveAll(): Promise<void> {
    await this.getArchiver().archiveAll();
  }

  private getArchiver(): ActiveArchiver {
    if (!this.current || this.current.lifetime.aborted) throw new Error('This instance does not archive yet.');
    return this.current.archiver;
  }
}
