import type { Contents } from '../../store/catalog';
import type { Listing } from '../../store/destination';
import type { Repository } from '../../store/repository';
import { StoreError } from '../../store/store-error';

/** Who wants to write. `owner` and `lineage` are fingerprints. */
export interface Writer {
  readonly owner: string;
  readonly lineage: string;
  readonly systemId: string;
  /** What its data was before each major upgrade. */
  readonly formerSystemIds?: readonly string[];
}

function refusal(destination: string, what: string, fix = 'Choose another spec.backup.destination.'): StoreError {
  return new StoreError('ForeignArchive', `${destination} holds ${what}, so nothing is written there. ${fix}`);
}

/** What the names alone show, so that it needs no key. */
export function refuseByName(destination: string, listing: Listing, { owner }: Writer): StoreError | undefined {
  if (listing.foreign) return refusal(destination, 'an archive that Howdah did not make');
  if (listing.repositories.every((repository) => repository.owner === owner)) return undefined;
  return refusal(destination, "the archive of a database with another name, namespace or platform's clusterName");
}

/** A repository with no backup restores nothing, so one that an earlier attempt left behind is in nobody's way. */
export function refuseByContents(destination: string, all: readonly Contents[], me: Writer): StoreError | undefined {
  const isMine = ({ repository }: Contents): boolean => repository.lineage === me.lineage;
  const counted = all.filter((contents) => contents.backups.length > 0 || (isMine(contents) && contents.systemId));
  // A restored cluster has no record of earlier upgrades, but what lies before its data's repository passed this test then.
  const isKnown = ({ systemId = '' }: Contents): boolean =>
    [me.systemId, ...(me.formerSystemIds ?? [])].includes(systemId);
  const wasUpgraded = ({ major = Infinity }: Contents, index: number): boolean =>
    counted.slice(index + 1).some((later) => isKnown(later) && major < (later.major ?? 0));
  const stranger = counted.find((each, index) => !isKnown(each) && !wasUpgraded(each, index));
  if (stranger) return refusal(destination, `the archive of other data (system identifier ${stranger.systemId})`);
  const newest = counted.at(-1);
  if (!newest || isMine(newest) || !counted.some(isMine)) return undefined;
  return refusal(
    destination,
    `newer backups from a restored copy of this database, in ${newest.repository.name}`,
    'If that copy was a trial, stop it and delete that folder. If it has taken over, remove this database.',
  );
}

export interface KeyPolicy {
  readonly encrypted: boolean;
  readonly keyRotationMs?: number;
}

/** Whether WAL and backups may go on into the repository, or need a new one. */
export function isCurrent(repository: Repository, { encrypted, keyRotationMs }: KeyPolicy, now: number): boolean {
  if (repository.encrypted !== encrypted) return false;
  return !encrypted || keyRotationMs === undefined || now < repository.createdAt + keyRotationMs;
}
