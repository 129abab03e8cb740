import { createHash, hkdfSync } from 'node:crypto';
import { NewerFormatError } from '../../lib/api/schema/stored-format';
import { StoreError } from './store-error';

/**
 * A pgBackRest repository, in a folder of its own below a destination. Its passphrase cannot change, so each rotation
 * of the key begins another. The name says all that must be known before it can be opened.
 */
export interface Repository {
  /** `<created>-<owner>-<lineage>`, and `-aes` if it is encrypted. Names sort by age. */
  readonly name: string;
  readonly createdAt: number;
  /** The `fingerprint` of the database's place: Kubernetes cluster, namespace and name. */
  readonly owner: string;
  /**
   * The `fingerprint` of the Lease that numbered its timelines. A database that was restored has another, and may give
   * the same numbers to other WAL, so only repositories of one lineage may be read together.
   */
  readonly lineage: string;
  readonly encrypted: boolean;
}

const REPOSITORY_NAME = /^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z-([0-9a-f]{10})-([0-9a-f]{10})(-aes)?$/;

export function fingerprint(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 10);
}

export function parseRepository(name: string): Repository | undefined {
  const [, year, month, day, hour, minute, second, owner, lineage, aes] = REPOSITORY_NAME.exec(name) ?? [];
  const createdAt = Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}Z`);
  return owner && lineage && createdAt ? { name, createdAt, owner, lineage, encrypted: aes !== undefined } : undefined;
}

/**
 * A repository of a later format has a name that ends in `-v<format>`. If it were passed over, a new cluster would start
 * empty beside it, and a restore would take an older one.
 */
export function refuseNewerRepositories(names: readonly string[]): void {
  for (const name of names) {
    const format = /^\d{8}T\d{6}Z-.*-v(\d+)$/.exec(name)?.[1];
    if (format === undefined) continue;
    throw new StoreError('FormatTooNew', new NewerFormatError(`The backup repository ${name}`, Number(format)).message);
  }
}

/** It sorts after `newest`, whatever the clock says. */
export function buildNextRepository(
  { owner, lineage, encrypted }: Omit<Repository, 'name' | 'createdAt'>,
  newest: Repository | undefined,
  now: number,
): Repository {
  const createdAt = Math.max(Math.floor(now / 1000) * 1000, (newest?.createdAt ?? 0) + 1000);
  const stamp = new Date(createdAt).toISOString().replace(/[-:]|\.000/g, '');
  return { name: `${stamp}-${owner}-${lineage}${encrypted ? '-aes' : ''}`, createdAt, owner, lineage, encrypted };
}

/** The destination is no part of it, so that a bucket can be copied. */
export function derivePassphrase(rootKey: string, { name }: Repository): string {
  return Buffer.from(hkdfSync('sha256', rootKey, 'howdah', name, 32)).toString('hex');
}
