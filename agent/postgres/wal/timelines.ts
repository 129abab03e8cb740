import { readdir, readFile, rm } from 'node:fs/promises';
import path from 'node:path';
import type { TimelineFork } from '../../../lib/api/wire/record';
import { writeDurably } from '../../runtime/files';
import { formatLsn, hex8, parseLsn } from './lsn';

// PostgreSQL numbers a new timeline one above the last history file that it finds. The record hands out numbers that no
// branch has had, and a history file with no entries makes PostgreSQL pass over each of those in between.
const PLACEHOLDER = '# This timeline is no ancestor of this server.\n';

const getHistoryFilePath = (walDir: string, timeline: number): string => path.join(walDir, `${hex8(timeline)}.history`);

/** Each line of a history file names an ancestor, and where that one ended. */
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

/** The timelines that have a history file, in rising order. */
export async function knownTimelines(walDir: string): Promise<number[]> {
  const names = (await readdir(walDir)).filter((name) => /^[0-9A-F]{8}\.history$/.test(name));
  return names.sort().map((name) => parseInt(name, 16));
}

/** The way to the newest timeline that this server has heard of. Its WAL may not reach that far. */
export async function newestHistory(walDir: string): Promise<TimelineFork[]> {
  for (const timeline of (await knownTimelines(walDir)).reverse()) {
    const history = parseHistory(timeline, await readFile(getHistoryFilePath(walDir, timeline), 'utf8'));
    if (history.length > 1) return history;
  }
  return [{ timeline: 1, fork: 0 }];
}

/** A standby heads for the newest timeline that it has a file of, even if that one was given up. */
export async function removeHistoryFilesAbove(walDir: string, timeline: number): Promise<void> {
  for (const known of (await knownTimelines(walDir)).reverse()) {
    if (known > timeline) await rm(getHistoryFilePath(walDir, known));
  }
}

/**
 * Gives every timeline below `next` a history file. Beside steering the promotion, this serves followers, which ask for
 * each file between their timeline and the leader's, while a server made by a copy has only its own.
 */
export async function fillHistoryFilesBelow(walDir: string, next: number): Promise<void> {
  const [known, history] = [new Set(await knownTimelines(walDir)), await newestHistory(walDir)];
  for (let timeline = 2; timeline < next; timeline++) {
    if (known.has(timeline)) continue;
    const index = history.findIndex((entry) => entry.timeline === timeline);
    await writeDurably(getHistoryFilePath(walDir, timeline), formatHistory(history.slice(0, index + 1)) || PLACEHOLDER);
  }
}

/** Gives a standby that follows an archive the files of a history, and one for each number in between. */
export async function learnHistory(walDir: string, history: readonly TimelineFork[]): Promise<void> {
  const timeline = history.at(-1)?.timeline ?? 1;
  if (timeline > 1 && !(await knownTimelines(walDir)).includes(timeline)) {
    await writeDurably(getHistoryFilePath(walDir, timeline), formatHistory(history));
  }
  await fillHistoryFilesBelow(walDir, timeline);
}
