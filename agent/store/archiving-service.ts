export interface ActiveArchiver {
  /** Takes a backup out of turn, incremental if it can be. */
  backUpNow(cause: string, signal: AbortSignal): Promise<void>;
  /** Resolves once a restore can reach every commit so far. */
  archiveAll(): Promise<void>;
}

/** Lets any feature reach the feature that archives, without importing it. */
export class ArchivingService implements ActiveArchiver {
  private current: { readonly archiver: ActiveArchiver; readonly lifetime: AbortSignal } | undefined;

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
