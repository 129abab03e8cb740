import { stat } from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { timestamp } from '../../../kube/objects';
import { tryParseStored } from '../../../lib/api/schema/stored-format';
import type { PredictiveReport } from '../../../lib/api/wire/predictive';
import { readIfPresent, unlessMissing, writeDurably } from '../../runtime/files';
import { digestOf, type Page } from './pages';

export const MOST_PAGES = 16;
/** An instance is suspect until its disk has given no error for this long. */
const IO_MEMORY_MS = 3600_000;

const page = z.object({ file: z.string(), block: z.int() });

const savedSchema = z.object({
  format: z.literal(1),
  /** Tells one copy of the data from the next. The pages and the scrub are those of this copy. */
  copy: z.number().optional(),
  /** `proven` once a check has failed on these very bytes. Until then, only PostgreSQL's log says so. */
  pages: z.array(page.extend({ digest: z.string(), proven: z.boolean() })),
  damagedSince: z.string().optional(),
  ioErrors: z.object({ since: z.string(), message: z.string(), lastAt: z.number() }).optional(),
  scrubbedAt: z.string().optional(),
  /** How far the scrub under way has come. */
  cursor: page.optional(),
  rebuiltAt: z.string().optional(),
});

type Saved = z.output<typeof savedSchema>;
export type DamagedPage = Saved['pages'][number];

const same = (a: Page, b: Page): boolean => a.file === b.file && a.block === b.block;

/** What is known against an instance. It is kept on the volume beside the data, so a restart clears nothing. */
export class Evidence {
  private written: string;

  private constructor(
    private readonly dataDir: string,
    private saved: Saved,
  ) {
    this.written = JSON.stringify(saved);
  }

  /** A file that cannot be read is no reason to keep the database from starting. */
  static async open(dataDir: string): Promise<Evidence> {
    const text = await readIfPresent(fileOf(dataDir)).catch(() => undefined);
    const saved = tryParseStored("The volume's evidence.json", savedSchema, text);
    return new Evidence(dataDir, saved ?? { format: 1, pages: [] });
  }

  get facts(): Readonly<Saved> {
    return this.saved;
  }

  get report(): Pick<PredictiveReport, 'damage' | 'ioErrors' | 'scrubbedAt' | 'rebuiltAt'> {
    const { pages, damagedSince: since, ioErrors, scrubbedAt, rebuiltAt } = this.saved;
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

  note(facts: Partial<Pick<Saved, 'scrubbedAt' | 'cursor' | 'rebuiltAt'>>): void {
    this.saved = { ...this.saved, ...facts };
  }

  /** The first message stays, so that a run of errors is one change of the report. */
  noteIoError(message: string, now = Date.now()): void {
    const first = this.saved.ioErrors ?? { since: timestamp(new Date(now)), message: message.slice(0, 300) };
    this.saved = { ...this.saved, ioErrors: { ...first, lastAt: now } };
  }

  has(wanted: Page): boolean {
    return this.saved.pages.some((known) => same(known, wanted));
  }

  addPage(found: DamagedPage): void {
    const { pages } = this.saved;
    const all = this.has(found) ? pages.map((known) => (same(known, found) ? found : known)) : [...pages, found];
    this.setPages(all.slice(0, MOST_PAGES));
  }

  dropPage(gone: Page): void {
    this.setPages(this.saved.pages.filter((known) => !same(known, gone)));
  }

  /** Forgets what no longer holds: old errors, pages that were written anew or are gone, and data that was replaced. */
  async review(now = Date.now()): Promise<void> {
    const { ioErrors } = this.saved;
    if (ioErrors && now - ioErrors.lastAt > IO_MEMORY_MS) this.saved = { ...this.saved, ioErrors: undefined };
    // Every copy, restore and upgrade writes this file, and nothing else does.
    const copy = (await stat(path.join(this.dataDir, 'PG_VERSION')).catch(unlessMissing))?.mtimeMs;
    if (copy !== this.saved.copy) {
      this.saved = { ...this.saved, copy, scrubbedAt: undefined, cursor: undefined };
      this.setPages([]);
    }
    for (const known of this.saved.pages) {
      if ((await digestOf(this.dataDir, known)) !== known.digest) this.dropPage(known);
    }
  }

  /** Writes only what has changed. One call at a time. */
  async save(): Promise<void> {
    const text = JSON.stringify(this.saved);
    if (text === this.written) return;
    await writeDurably(fileOf(this.dataDir), text);
    this.written = text;
  }

  private setPages(pages: DamagedPage[]): void {
    const damagedSince = pages.length > 0 ? (this.saved.damagedSince ?? new Date().toISOString()) : undefined;
    this.saved = { ...this.saved, pages, damagedSince };
  }
}

function fileOf(dataDir: string): string {
  return path.join(path.dirname(dataDir), 'howdah', 'evidence.json');
}
