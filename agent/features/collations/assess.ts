import { z } from 'zod';
import type { Collation, DatabaseCollations, IndexFile } from './catalog';

const version = z.string().nullable();

const entrySchema = z.object({
  /** The version that the primary last ran with. */
  version,
  /** The version before that. It matters only while `outdated` has any index. */
  previous: version,
  /** The indexes that were there when the version changed, and have not been built again since. */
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

export interface Verdict {
  readonly collation: Collation;
  /** The version that the indexes at risk were built with. */
  readonly from: string | null;
  /** Whether this server's version is not the one that the primary last ran with. */
  readonly changed: boolean;
  readonly atRisk: readonly IndexFile[];
}

/**
 * Finds the indexes of a database that may be sorted by other rules than this server has, and the record that a
 * primary should keep. Going back to an earlier version counts as a change too, since rows were written in between.
 */
export function assessCollations(
  found: DatabaseCollations,
  known: CollationRecord | undefined,
  major: number,
): { verdicts: Verdict[]; record: CollationRecord } {
  const verdicts = found.collations.map((collation): Verdict => {
    const entry = known?.collations[keyOf(collation)];
    const last = entry ? entry.version : inferVersion(collation, found, known);
    if (last !== collation.version) return { collation, from: last, changed: true, atRisk: collation.indexes };
    const filenodes = new Map(entry?.outdated.map(({ oid, filenode }) => [oid, filenode]));
    // pg_upgrade keeps an index's OID and its contents, but before version 15 not the name of its file.
    const atRisk = collation.indexes.filter(({ oid, filenode }) =>
      known?.major === major ? filenodes.get(oid) === filenode : filenodes.has(oid),
    );
    return { collation, from: entry ? entry.previous : last, changed: false, atRisk };
  });
  const entries = verdicts.map(({ collation, from, atRisk }): [string, z.output<typeof entrySchema>] => {
    const outdated = atRisk.map(({ oid, filenode }) => ({ oid, filenode }));
    return [keyOf(collation), { version: collation.version, previous: from, outdated }];
  });
  return {
    verdicts,
    record: { format: 1, major, libraries: found.libraries, collations: Object.fromEntries(entries) },
  };
}

function keyOf({ name, provider, locale }: Collation): string {
  return `${name ?? 'default'} ${provider} ${locale}`;
}

/** The version that the indexes of a collation were built with, if the record does not have that collation. */
function inferVersion(
  { provider, version, catalogVersion }: Collation,
  { libraries }: DatabaseCollations,
  known: CollationRecord | undefined,
): string | null {
  // With nothing to go by, the version that is seen first counts.
  if (!known) return catalogVersion ?? version;
  // No index used it when the record was written, so its indexes were built with the library of that time.
  if (known.libraries[provider] === libraries[provider]) return version;
  return provider === 'libc' ? known.libraries.libc : catalogVersion;
}
