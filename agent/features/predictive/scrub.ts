import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from '../../../kube/errors';
import { type Evidence, MAX_DAMAGED_PAGES } from './evidence';
import { readPageDigest, type Page, PAGE_BYTES, type PageChecker, listRelationFiles } from './pages';
import { isIoError } from './signs';

const PAGES_PER_READ = 256;
/** The wait before a failing page is checked again. It is far longer than PostgreSQL takes to write one page. */
const RECHECK_DELAY_MS = 2000;
const CURSOR_INTERVAL_BYTES = 2 ** 30;

export interface ScrubContext {
  readonly dataDir: string;
  readonly checker: Pick<PageChecker, 'check' | 'isAwaitingFlush'>;
  readonly evidence: Evidence;
  readonly signal: AbortSignal;
}

/**
 * Checks every page from `from` on, at the given rate, and adds the damaged pages to the evidence. It stops early once
 * the evidence holds `MAX_DAMAGED_PAGES`, and returns whether it reached the end.
 */
export async function scrub(context: ScrubContext, bytesPerSecond: number, from: Page | undefined): Promise<boolean> {
  const { dataDir, checker, evidence, signal } = context;
  let bytesSinceCursor = 0;
  let throttleMs = 0;
  for await (const file of listRelationFiles(dataDir)) {
    if (from && file < from.file) continue;
    for (let block = file === from?.file ? from.block : 0, hasMore = true; hasMore; block += PAGES_PER_READ) {
      const { pages, failing } = await checker
        .check({ file, block }, PAGES_PER_READ, signal)
        .catch((error: unknown) => {
          if (!isIoError(error)) throw error;
          evidence.recordIoError(getErrorMessage(error));
          return { pages: 0, failing: [] };
        });
      await confirmDamage(context, failing);
      const isEvidenceFull = evidence.facts.pages.length >= MAX_DAMAGED_PAGES;
      bytesSinceCursor += pages * PAGE_BYTES;
      if (isEvidenceFull || bytesSinceCursor >= CURSOR_INTERVAL_BYTES) {
        evidence.update({ cursor: { file, block } });
        bytesSinceCursor = 0;
      }
      if (isEvidenceFull) return false;
      hasMore = pages === PAGES_PER_READ;
      // An empty file costs a query too, so it counts as one page.
      throttleMs += (1000 * Math.max(1, pages) * PAGE_BYTES) / bytesPerSecond;
      if (throttleMs >= 20) throttleMs = await sleep(throttleMs, 0, { signal });
    }
  }
  return true;
}

/**
 * A read that overlaps a write can see half of each version of a page. So a page counts as damaged only if it fails a
 * second check and has not changed in between.
 */
async function confirmDamage(
  { dataDir, checker, evidence, signal }: ScrubContext,
  failing: readonly Page[],
): Promise<void> {
  const suspects: Page[] = [];
  for (const page of failing) {
    if (
      suspects.length < MAX_DAMAGED_PAGES &&
      !evidence.hasPage(page) &&
      !(await checker.isAwaitingFlush(page, signal))
    )
      suspects.push(page);
  }
  if (suspects.length === 0) return;
  const digests = await Promise.all(suspects.map((page) => readPageDigest(dataDir, page)));
  await sleep(RECHECK_DELAY_MS, undefined, { signal });
  for (const [index, page] of suspects.entries()) {
    const fails = (await checker.check(page, 1, signal)).failing.length > 0;
    const digest = await readPageDigest(dataDir, page);
    if (fails && digest !== undefined && digest === digests[index]) evidence.addPage({ ...page, digest, proven: true });
  }
}

/**
 * Checks the pages that PostgreSQL's log has called invalid. If such a page is intact in its file, it was read
 * incorrectly. That is recorded as an I/O error, since a rebuild would not repair it.
 */
export async function recheckLoggedPages({ checker, evidence, signal }: ScrubContext): Promise<void> {
  for (const page of evidence.facts.pages.filter(({ proven }) => !proven)) {
    if ((await checker.check(page, 1, signal)).failing.length > 0) {
      evidence.addPage({ ...page, proven: true });
    } else {
      evidence.dropPage(page);
      evidence.recordIoError(`PostgreSQL refused block ${page.block} of ${page.file}, whose checksum is right now`);
    }
  }
}
