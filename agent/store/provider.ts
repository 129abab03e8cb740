import type { Store } from '../../lib/api/wire/store';
import type { StoreError } from './errors';

/** One kind of object store. Everything that differs between kinds is behind this interface. */
export interface StoreProvider {
  /** The prefix of this provider's destinations, such as `s3://`. */
  readonly scheme: string;
  /** @throws StoreError if the credentials are missing or malformed. */
  readLogin(store: Store, credentials: SecretValues, env: NodeJS.ProcessEnv): StoreLogin;
  createPodIdentity(): TemporaryKeySource;
  /** Builds pgBackRest's options for a folder below the destination, without their `repoN-` prefix. */
  buildOptions(access: StoreAccess, folder: string | undefined, caFile: string): PgBackRestOptions;
  /** Returns `undefined` if pgBackRest's output shows no error that is specific to this kind of store. */
  explainFailure(output: string, store: Store, exitCode?: number): StoreError | undefined;
}

export type StoreLogin = Pick<StoreAccess, 'keys' | 'ca'>;

/** A source of temporary access keys, which the agent fetches and renews for pgBackRest. */
export interface TemporaryKeySource {
  ensureKeys(): Promise<void>;
  /** Returns a folder for pgBackRest's `--config-include-path` that always holds current keys. */
  prepareKeysFolder(parent: string, repositories: number): string;
}

/** A Secret's values as text, or `undefined` if there is no such Secret. */
export type SecretValues = Readonly<Record<string, string>> | undefined;

export interface StoreKeys {
  readonly id: string;
  readonly secret: string;
  readonly token?: string;
}

/** Everything that is needed to read and write a destination. */
export interface StoreAccess {
  readonly store: Store;
  /** The static access keys. There are none with a web identity or a pod identity. */
  readonly keys?: StoreKeys;
  /** The source of the access keys, if the store uses a pod identity. */
  readonly podIdentity?: TemporaryKeySource;
  /** The CA that verifies the store's certificate, in place of the system's CAs. */
  readonly ca?: string;
  readonly keySecret?: string;
  /** The key from which the passphrase of each encrypted repository is derived. */
  readonly rootKey?: string;
}

export type PgBackRestOptions = Record<string, string | number | undefined>;

/** Formats a pgBackRest configuration file. The options of each repository get their `repoN-` prefix. */
export function formatOptions(globalOptions: PgBackRestOptions, repositories: readonly PgBackRestOptions[]): string {
  const formatLines = (options: PgBackRestOptions, prefix: string): string[] =>
    Object.entries(options).flatMap(([name, value]) => (value === undefined ? [] : [`${prefix}${name}=${value}`]));
  const numbered = repositories.flatMap((options, index) => formatLines(options, `repo${index + 1}-`));
  return ['[global]', ...formatLines(globalOptions, ''), ...numbered, ''].join('\n');
}
