import { readdir, readFile, rm } from 'node:fs/promises';
import path from 'node:path';
import type { TimelineFork } from '../../../lib/api/wire/record';
import { writeDurably } from '../../runtime/files';
import { formatHex8, formatLsn, parseLsn } from './lsn';

// PostgreSQL numbers a new timeline one above the last history file that it finds. The cluster record assigns numbers
// that no branch has used, and a history file with no entries makes PostgreSQL skip each number in between.
const PLACEHOLDER = '# This timeline is no ancestor of this server.\n';

const getHistoryFilePath = (walDir: string, timeline: number): string =>
  path.join(walDir, `${formatHex8(timeline)}.history`);

/** Parses a history file. Each line names an ancestor timeline, and the LSN at which that ancestor ended. */
export function parseHistory(timeline: number, text: string): TimelineFork[] {
  const history: TimelineFork[] = [];
  let fork = 0;
  for (const [, ancestor, end] of text.matchAll(/^\s*(\d+)\s+(\S+)/gm)) {
    history.push({ timeline: Number(ancestor), fork });
    fork = parseLsn(end ?? '');
  }
  return [...history, { timeline, fork }];
}

function formatHistory(history: readonly TimelineFork[]): string {
  return history
    .slice(1)
    .map(({ fork }, index) => `${history[index]?.timeline}\t${formatLsn(fork)}\tno recovery target specified\n`)
    .join('');
}

/** Lists the timelines that have a history file, in ascending order. */
export async function listKnownTimelines(walDir: string): Promise<number[]> {
  const names = (await readdir(walDir)).filter((name) => /^[0-9A-F]{8}\.history$/.test(name));
  return names.sort().map((name) => parseInt(name, 16));
}

/**
 * Reads the history of the newest timeline that has a real history file. The server's WAL may not reach that timeline.
 */
export async function readNewestHistory(walDir: string): Promise<TimelineFork[]> {
  for (const timeline of (await listKnownTimelines(walDir)).reverse()) {
    const history = parseHistory(timeline, await readFile(getHistoryFilePath(walDir, timeline), 'utf8'));
    if (history.length > 1) return history;
  }
  return [{ timeline: 1, fork: 0 }];
}

/**
 * Removes the history of later timelines. A standby heads for the newest timeline that has a file, even an abandoned
 * timeline.
 */
export async function removeHistoryFilesAbove(walDir: string, timeline: number): Promise<void> {
  for (const known of (await listKnownTimelines(walDir)).reverse()) {
    if (known > timeline) await rm(getHistoryFilePath(walDir, known));
  }
}

/**
 * Gives every timeline below `next` a history file. This makes a promotion choose `next`. Standbys also ask for each
 * file between their timeline and the leader's, and a server that was made by a copy has only the file of its own
 * timeline.
 */
export async function fillHistoryFilesBelow(walDir: string, next: number): Promise<void> {
  const known = new Set(await listKnownTimelines(walDir));
  const history = await readNewestHistory(walDir);
  for (let timeline = 2; timeline < next; timeline++) {
    if (known.has(timeline)) continue;
    const index = history.findIndex((entry) => entry.timeline === timeline);
    await writeDurably(getHistoryFilePath(walDir, timeline), formatHistory(history.slice(0, index + 1)) || PLACEHOLDER);
  }
}

/** Writes the history file for a standby that follows an archive, and a file for each lower timeline number. */
export async function writeHistoryFiles(walDir: string, history: readonly TimelineFork[]): Promise<void> {
  const timeline = history.at(-1)?.timeline ?? 1;
  if (timeline > 1 && !(await listKnownTimelines(walDir)).includes(timeline)) {
    await writeDurably(getHistoryFilePath(walDir, timeline), formatHistory(history));
  }
  await fillHistoryFilesBelow(walDir, timeline);
}
