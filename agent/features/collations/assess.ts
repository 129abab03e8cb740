import { z } from 'zod';
import type { Collation, DatabaseCollations, IndexFile } from './catalog';

const version = z.string().nullable();

const entrySchema = z.object({
  /** The version that the primary last ran with. */
  version,
  /** The version before `version`. It matters only while `outdated` is not empty. */
  previous: version,
  /** The indexes that existed when the version changed, and have not been rebuilt since. */
  outdated: z.array(z.object({ oid: z.number(), filenode: z.number() })),
});

/** What the primary has seen of one database's collations. */
export const collationRecordSchema = z.object({
  format: z.literal(1),
  major: z.int(),
  libraries: z.object({ libc: version, icu: version }),
  collations: z.record(z.string(), entrySchema),
});

export type CollationRecord = z.output<typeof collationRecordSchema>;

export interface CollationAssessment {
  readonly collation: Collation;
  /** The version that the indexes at risk were built with. */
  readonly from: string | null;
  /** Whether this server's version differs from the version that the primary last ran with. */
  readonly changed: boolean;
  readonly atRisk: readonly IndexFile[];
}

/**
 * Finds the indexes of a database that may be sorted by other rules than this server has, and builds the record that a
 * primary should save. Going back to an earlier version counts as a change too, since rows were written in between.
 */
export function assessCollations(
  found: DatabaseCollations,
  savedRecord: CollationRecord | undefined,
  major: number,
): { assessments: CollationAssessment[]; record: CollationRecord } {
  const assessments = found.collations.map((collation): CollationAssessment => {
    const entry = savedRecord?.collations[getRecordKey(collation)];
    const lastVersion = entry ? entry.version : inferVersion(collation, found, savedRecord);
    if (lastVersion !== collation.version)
      return { collation, from: lastVersion, changed: true, atRisk: collation.indexes };
    const filenodes = new Map(entry?.outdated.map(({ oid, filenode }) => [oid, filenode]));
    // pg_upgrade keeps an index's OID and its contents, but before version 15 not the name of its file.
    const atRisk = collation.indexes.filter(({ oid, filenode }) =>
      savedRecord?.major === major ? filenodes.get(oid) === filenode : filenodes.has(oid),
    );
    return { collation, from: entry ? entry.previous : lastVersion, changed: false, atRisk };
  });
  const entries = assessments.map(({ collation, from, atRisk }): [string, z.output<typeof entrySchema>] => {
    const outdated = atRisk.map(({ oid, filenode }) => ({ oid, filenode }));
    return [getRecordKey(collation), { version: collation.version, previous: from, outdated }];
  });
  return {
    assessments,
    record: { format: 1, major, libraries: found.libraries, collations: Object.fromEntries(entries) },
  };
}

function getRecordKey({ name, provider, locale }: Collation): string {
  return `${name ?? 'default'} ${provider} ${locale}`;
}

/** The version that the indexes of a collation were built with, if the record does not have that collation. */
function inferVersion(
  { provider, version, catalogVersion }: Collation,
  { libraries }: DatabaseCollations,
  savedRecord: CollationRecord | undefined,
): string | null {
  // Without a record, the version in the catalog counts, or else the current version.
  if (!savedRecord) return catalogVersion ?? version;
  // No index used the collation when the record was written, so its indexes were built with the library of that time.
  if (savedRecord.libraries[provider] === libraries[provider]) return version;
  return provider === 'libc' ? savedRecord.libraries.libc : catalogVersion;
}
