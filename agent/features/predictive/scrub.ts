import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from '../../../kube/errors';
import { type Evidence, MOST_PAGES } from './evidence';
import { digestOf, type Page, PAGE_BYTES, type PageChecker, pagedFiles } from './pages';
import { isIoError } from './signs';

const PAGES_PER_READ = 256;
/** Far longer than PostgreSQL takes to write one page. */
const SETTLE_MS = 2000;
const NOTE_PROGRESS_BYTES = 2 ** 30;

export interface Scrubbing {
  readonly dataDir: string;
  readonly checker: Pick<PageChecker, 'check' | 'awaitsFlush'>;
  readonly evidence: Evidence;
  readonly signal: AbortSignal;
}

/**
 * Checks every page from `from` on, at that rate, and adds what it finds to the evidence. It gives up when that holds
 * as many pages as it can, and tells whether it came to the end.
 */
export async function scrub(work: Scrubbing, bytesPerSecond: number, from: Page | undefined): Promise<boolean> {
  const { dataDir, checker, evidence, signal } = work;
  let [unnoted, owedMs] = [0, 0];
  for await (const file of pagedFiles(dataDir)) {
    if (from && file < from.file) continue;
    for (let block = file === from?.file ? from.block : 0, more = true; more; block += PAGES_PER_READ) {
      const { pages, failing } = await checker
        .check({ file, block }, PAGES_PER_READ, signal)
        .catch((error: unknown) => {
          if (!isIoError(error)) throw error;
          evidence.noteIoError(getErrorMessage(error));
          return { pages: 0, failing: [] };
        });
      await confirm(work, failing);
      const full = evidence.facts.pages.length >= MOST_PAGES;
      unnoted += pages * PAGE_BYTES;
      if (full || unnoted >= NOTE_PROGRESS_BYTES) {
        evidence.note({ cursor: { file, block } });
        unnoted = 0;
      }
      if (full) return false;
      more = pages === PAGES_PER_READ;
      // An empty file costs a query too.
      owedMs += (1000 * Math.max(1, pages) * PAGE_BYTES) / bytesPerSecond;
      if (owedMs >= 20) owedMs = await sleep(owedMs, 0, { signal });
    }
  }
  return true;
}

/** A read that meets a write sees half of each version. So a page is damaged only if it fails while it stands still. */
async function confirm({ dataDir, checker, evidence, signal }: Scrubbing, failing: readonly Page[]): Promise<void> {
  const fresh: Page[] = [];
  for (const page of failing) {
    if (fresh.length < MOST_PAGES && !evidence.has(page) && !(await checker.awaitsFlush(page, signal)))
      fresh.push(page);
  }
  if (fresh.length === 0) return;
  const digests = await Promise.all(fresh.map((page) => digestOf(dataDir, page)));
  await sleep(SETTLE_MS, undefined, { signal });
  for (const [index, page] of fresh.entries()) {
    const fails = (await checker.check(page, 1, signal)).failing.length > 0;
    const digest = await digestOf(dataDir, page);
    if (fails && digest !== undefined && digest === digests[index]) evidence.addPage({ ...page, digest, proven: true });
  }
}

/** A page that PostgreSQL refused, and that is sound in its file, was read wrong: a fault that no rebuild mends. */
export async function examineReported({ checker, evidence, signal }: Scrubbing): Promise<void> {
  for (const page of evidence.facts.pages.filter(({ proven }) => !proven)) {
    if ((await checker.check(page, 1, signal)).failing.length > 0) {
      evidence.addPage({ ...page, proven: true });
    } else {
      evidence.dropPage(page);
      evidence.noteIoError(`PostgreSQL refused block ${page.block} of ${page.file}, whose checksum is right now`);
    }
  }
}
