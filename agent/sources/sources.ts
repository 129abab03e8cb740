import path from 'node:path';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import { type ArchiveSource, listSourceSecrets, type ServerSource } from '../../lib/api/wire/sources';
import type { Inputs, Watched } from '../runtime/inputs';
import { Destination } from '../store/destination';
import { BlockedError } from '../store/errors';
import { SecretWatch } from '../store/secret-watch';
import { SourceServer } from './source-server';

/** Opens the sources that the configuration names, with the Secrets as they are now. */
export class Sources {
  private readonly secrets: SecretWatch;
  private readonly watched = new Set<string>();
  /** Rises whenever one of those Secrets changes. */
  secretChanges = 0;
  /** The size of the backup that is being restored, so that the volume can grow to it at once. */
  restoringBytes: number | undefined;

  constructor(
    inputs: Pick<Inputs, 'mirror'>,
    private readonly watchedConfig: Watched<InstanceConfig>,
    private readonly runDir: string,
  ) {
    this.secrets = new SecretWatch(inputs);
    this.secrets.onChange(() => this.secretChanges++);
  }

  get config(): InstanceConfig {
    return this.watchedConfig.value;
  }

  async destination({ store, keySecret }: ArchiveSource): Promise<Destination> {
    this.use(store.credentialsSecret, keySecret);
    return new Destination(await this.secrets.access(store, keySecret), path.join(this.runDir, 'source-store'));
  }

  async server(source: ServerSource): Promise<SourceServer> {
    const name = source.credentialsSecret;
    this.use(name);
    const login = await this.secrets.read(name);
    if (login) return new SourceServer(source, login, this.runDir);
    const message = `The Secret ${name} does not exist. It needs the keys username and password, in the database's namespace.`;
    throw new BlockedError('CredentialsMissing', message);
  }

  /** Once there is data, the agent may read those Secrets no longer. */
  close(): void {
    this.secrets.forget([...this.watched]);
    this.watched.clear();
    this.restoringBytes = undefined;
  }

  /** Notes the Secrets about to be read, and lets go of those that the spec has stopped naming. */
  private use(...names: string[]): void {
    const { source, backup } = this.config;
    const named = [...names, ...listSourceSecrets(source), backup?.store.credentialsSecret, backup?.keySecret];
    const stale = [...this.watched].filter((name) => !named.includes(name));
    this.secrets.forget(stale);
    for (const name of stale) this.watched.delete(name);
    for (const name of names) this.watched.add(name);
  }
}
