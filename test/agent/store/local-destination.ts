import path from 'node:path';
import { Destination } from '../../../agent/store/destination';
import type { Repository } from '../../../agent/store/repository';

export const LOCAL_STORE = {
  destination: 's3://b/p',
  region: 'r',
  auth: 'Secret',
  credentialsSecret: 'keys',
} as const;

/** A destination that uses the real pgBackRest and configuration, but keeps its repositories in the folder `bucket`. */
export class LocalDestination extends Destination {
  constructor(
    private readonly bucket: string,
    runDir: string,
    rootKey?: string,
  ) {
    super({ store: LOCAL_STORE, keys: { id: 'id', secret: 'secret' }, keySecret: 'db.backup-key', rootKey }, runDir);
  }

  override configure(repositories: readonly Repository[]): string[] {
    const place = path.join(this.bucket, repositories[0]?.name ?? '');
    return [...super.configure(repositories), '--repo1-type=posix', `--repo1-path=${place}`];
  }
}
