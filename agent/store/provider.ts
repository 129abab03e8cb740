import type { Store } from '../../lib/api/wire/store';
import type { StoreError } from './store-error';

/** One kind of object store. All that differs between kinds lies behind this interface. */
export interface StoreProvider {
  /** How its destinations begin. */
  readonly scheme: string;
  /** @throws StoreError if the credentials are missing or malformed. */
  readLogin(store: Store, credentials: SecretValues, env: NodeJS.ProcessEnv): StoreLogin;
  createPodIdentity(): TemporaryKeySource;
  /** pgBackRest's options for that folder below the destination, less their `repoN-`. */
  buildOptions(access: StoreAccess, folder: string | undefined, caFile: string): PgBackRestOptions;
  /** Undefined if pgBackRest's output shows no error of this kind of store. */
  explainFailure(output: string, store: Store, exitCode?: number): StoreError | undefined;
}

export type StoreLogin = Pick<StoreAccess, 'keys' | 'ca'>;

/** Temporary keys that the agent fetches for pgBackRest. */
export interface TemporaryKeySource {
  ensureKeys(): Promise<void>;
  /** A folder for pgBackRest's `--config-include-path` that always holds current keys. */
  prepareKeysFolder(parent: string, repositories: number): string;
}

/** A Secret's values as text, or `undefined` if there is no such Secret. */
export type SecretValues = Readonly<Record<string, string>> | undefined;

export interface StoreKeys {
  readonly id: string;
  readonly secret: string;
  readonly token?: string;
}

/** All that it takes to read and write a destination. */
export interface StoreAccess {
  readonly store: Store;
  /** Left out with a web identity or a pod identity. */
  readonly keys?: StoreKeys;
  /** Where the keys come from, if the store takes a pod identity. */
  readonly podIdentity?: TemporaryKeySource;
  /** The authority of the store's certificate, in place of the system's. */
  readonly ca?: string;
  readonly keySecret?: string;
  /** What the passphrase of each encrypted repository derives from. */
  readonly rootKey?: string;
}

export type PgBackRestOptions = Record<string, string | number | undefined>;

export function formatOptions(globalOptions: PgBackRestOptions, repositories: readonly PgBackRestOptions[]): string {
  const formatLines = (options: PgBackRestOptions, prefix: string): string[] =>
    Object.entries(options).flatMap(([name, value]) => (value === undefined ? [] : [`${prefix}${name}=${value}`]));
  const numbered = repositories.flatMap((options, index) => formatLines(options, `repo${index + 1}-`));
  return ['[global]', ...formatLines(globalOptions, ''), ...numbered, ''].join('\n');
}
