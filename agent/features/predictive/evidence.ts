import { stat } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { timestamp } from '../../../kube/objects';
import { tryParseStored } from '../../../lib/api/schema/stored-format';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import { readIfPresent, unlessMissing, writeDurably } from '../../runtime/files';
import { readPageDigest, type Page } from './pages';

export const MAX_DAMAGED_PAGES = 16;
/** An instance is suspect until its disk has given no error for this long. */
const IO_ERROR_RETENTION_MS = 3600_000;

const pageSchema = z.object({ file: z.string(), block: z.int() });

const evidenceSchema = z.object({
  format: z.literal(1),
  /** Tells one copy of the data from the next. The pages and the scrub are those of this copy. */
  copy: z.number().optional(),
  /** `proven` once a check has failed on these very bytes. Until then, only PostgreSQL's log says so. */
  pages: z.array(pageSchema.extend({ digest: z.string(), proven: z.boolean() })),
  damagedSince: z.string().optional(),
  ioErrors: z.object({ since: z.string(), message: z.string(), lastAt: z.number() }).optional(),
  scrubbedAt: z.string().optional(),
  /** How far the scrub under way has come. */
  cursor: pageSchema.optional(),
  rebuiltAt: z.string().optional(),
});

type StoredEvidence = z.output<typeof evidenceSchema>;
export type DamagedPage = StoredEvidence['pages'][number];

const isSamePage = (a: Page, b: Page): boolean => a.file === b.file && a.block === b.block;

/** What is known against an instance. It is kept on the volume beside the data, so a restart clears nothing. */
export class Evidence {
  private lastWritten: string;

  private constructor(
    private readonly dataDir: string,
    private stored: StoredEvidence,
  ) {
    this.lastWritten = JSON.stringify(stored);
  }

  /** A file that cannot be read is no reason to keep the database from starting. */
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

  /** The first message stays, so that a run of errors is one change of the report. */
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

  /** Forgets what no longer holds: old errors, pages that were written anew or are gone, and data that was replaced. */
  async dropStale(now = Date.now()): Promise<void> {
    const { ioErrors } = this.stored;
    if (ioErrors && now - ioErrors.lastAt > IO_ERROR_RETENTION_MS)
      this.stored = { ...this.stored, ioErrors: undefined };
    // Every copy, restore and upgrade writes this file, and nothing else does.
    const copy = (await stat(path.join(this.dataDir, 'PG_VERSION')).catch(unlessMissing))?.mtimeMs;
    if (copy !== this.stored.copy) {
      this.stored = { ...this.stored, copy, scrubbedAt: undefined, cursor: undefined };
      this.setPages([]);
    }
    for (const known of this.stored.pages) {
      if ((await readPageDigest(this.dataDir, known)) !== known.digest) this.dropPage(known);
    }
  }

  /** Writes only what has changed. One call at a time. */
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
