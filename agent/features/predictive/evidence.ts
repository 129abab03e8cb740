import { stat } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { timestamp } from '../../../kube/objects';
import { tryParseStored } from '../../../lib/api/schema/stored-format';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import { ignoreMissing, readIfPresent, writeDurably } from '../../runtime/files';
import { type Page, readPageDigest } from './pages';

export const MAX_DAMAGED_PAGES = 16;
/** An I/O error is reported until the disk has given no further error for this long. */
const IO_ERROR_RETENTION_MS = 3600_000;

const pageSchema = z.object({ file: z.string(), block: z.int() });

const evidenceSchema = z.object({
  format: z.literal(1),
  /** The modification time of `PG_VERSION`, which identifies the data directory that the pages and scrub refer to. */
  copy: z.number().optional(),
  /**
   * A page is `proven` once a checksum check has failed on the bytes with this digest. Until then, the only evidence is
   * PostgreSQL's log.
   */
  pages: z.array(pageSchema.extend({ digest: z.string(), proven: z.boolean() })),
  damagedSince: z.string().optional(),
  ioErrors: z.object({ since: z.string(), message: z.string(), lastAt: z.number() }).optional(),
  scrubbedAt: z.string().optional(),
  /** The page at which an unfinished scrub continues. */
  cursor: pageSchema.optional(),
  rebuiltAt: z.string().optional(),
});

type StoredEvidence = z.output<typeof evidenceSchema>;
export type DamagedPage = StoredEvidence['pages'][number];

const isSamePage = (a: Page, b: Page): boolean => a.file === b.file && a.block === b.block;

/**
 * The damaged pages, I/O errors and scrub progress of an instance. They are stored in `evidence.json` on the volume, so
 * they survive a restart.
 */
export class Evidence {
  private lastWritten: string;

  private constructor(
    private readonly dataDir: string,
    private stored: StoredEvidence,
  ) {
    this.lastWritten = JSON.stringify(stored);
  }

  /** An unreadable file counts as empty, because it must not keep the database from starting. */
  static async open(dataDir: string): Promise<Evidence> {
    const text = await readIfPresent(getEvidencePath(dataDir)).catch(() => undefined);
    const stored = tryParseStored("The volume's evidence.json", evidenceSchema, text);
    return new Evidence(dataDir, stored ?? { format: 1, pages: [] });
  }

  get facts(): Readonly<StoredEvidence> {
    return this.stored;
  }

  get report(): Pick<PredictiveReport, 'damage' | 'ioErrors' | 'scrubbedAt' | 'rebuiltAt'> {
    const { pages, damagedSince: since, ioErrors, scrubbedAt, rebuiltAt } = this.stored;
    const [first] = pages;
    const more = pages.length > 1 ? ', and so are others' : '';
    return {
      damage:
        first && since ? { since, message: `Block ${first.block} of ${first.file} is damaged${more}.` } : undefined,
      ioErrors: ioErrors && { since: ioErrors.since, message: ioErrors.message },
      scrubbedAt,
      rebuiltAt,
    };
  }

  update(facts: Partial<Pick<StoredEvidence, 'scrubbedAt' | 'cursor' | 'rebuiltAt'>>): void {
    this.stored = { ...this.stored, ...facts };
  }

  /** The first message is kept, so that a series of errors changes the report only once. */
  recordIoError(message: string, now = Date.now()): void {
    const first = this.stored.ioErrors ?? { since: timestamp(new Date(now)), message: message.slice(0, 300) };
    this.stored = { ...this.stored, ioErrors: { ...first, lastAt: now } };
  }

  hasPage(wanted: Page): boolean {
    return this.stored.pages.some((known) => isSamePage(known, wanted));
  }

  addPage(found: DamagedPage): void {
    const { pages } = this.stored;
    const all = this.hasPage(found)
      ? pages.map((known) => (isSamePage(known, found) ? found : known))
      : [...pages, found];
    this.setPages(all.slice(0, MAX_DAMAGED_PAGES));
  }

  dropPage(gone: Page): void {
    this.setPages(this.stored.pages.filter((known) => !isSamePage(known, gone)));
  }

  /** Drops old I/O errors, pages that were rewritten or removed, and whatever refers to a replaced data directory. */
  async dropStale(now = Date.now()): Promise<void> {
    const { ioErrors } = this.stored;
    if (ioErrors && now - ioErrors.lastAt > IO_ERROR_RETENTION_MS)
      this.stored = { ...this.stored, ioErrors: undefined };
    // Every copy, restore and upgrade writes `PG_VERSION`, and nothing else does.
    const copy = (await stat(path.join(this.dataDir, 'PG_VERSION')).catch(ignoreMissing))?.mtimeMs;
    if (copy !== this.stored.copy) {
      this.stored = { ...this.stored, copy, scrubbedAt: undefined, cursor: undefined };
      this.setPages([]);
    }
    for (const known of this.stored.pages) {
      if ((await readPageDigest(this.dataDir, known)) !== known.digest) this.dropPage(known);
    }
  }

  /** Writes the file if anything has changed. Calls must not overlap. */
  async save(): Promise<void> {
    const text = JSON.stringify(this.stored);
    if (text === this.lastWritten) return;
    await writeDurably(getEvidencePath(this.dataDir), text);
    this.lastWritten = text;
  }

  private setPages(pages: DamagedPage[]): void {
    const damagedSince = pages.length > 0 ? (this.stored.damagedSince ?? new Date().toISOString()) : undefined;
    this.stored = { ...this.stored, pages, damagedSince };
  }
}

function getEvidencePath(dataDir: string): string {
  return path.join(path.dirname(dataDir), 'howdah', 'evidence.json');
}
