import type { Effect } from '../../lib/api/derive/changes/effects';
import type { ResourcePlan } from './compare';

/** A resource's lines in a report. */
export interface Block {
  readonly resource: ResourcePlan;
  readonly title: string;
  readonly details: readonly string[];
}

/** A refusal is listed first, but only fails a sync. What cannot be undone is the last to be left out. */
const DANGEROUS: readonly Effect[] = ['DataDeleted', 'DataRetained', 'Refused'];

const CUT = '  - The text output has more.';

/**
 * The lines that fit in so many characters, in the blocks' order. Room goes first to the titles of the dangerous
 * resources and of those with a warning, then to their first details, then to the other titles, and then to one more
 * detail of each in turn.
 */
export function fitBlocks(blocks: readonly Block[], room: number): { lines: string[]; omitted: ResourcePlan[] } {
  const rank = ({ resource: { effect, warnings } }: Block): number =>
    DANGEROUS.includes(effect) ? DANGEROUS.indexOf(effect) : DANGEROUS.length + (warnings.length > 0 ? 0 : 1);
  const ranked = blocks.toSorted((a, b) => rank(a) - rank(b));
  const shown = new Map<Block, number>();
  let left = room;
  const take = (length: number): boolean => {
    if (length > left) return false;
    left -= length;
    return true;
  };
  const addTitles = (group: readonly Block[]): void => {
    for (const block of group) if (take(block.title.length + 1)) shown.set(block, 0);
  };
  // A block's first detail also pays for the note that it was cut, and its last gets that back.
  const addDetail = (block: Block): boolean => {
    const count = shown.get(block) ?? Infinity;
    const line = block.details[count];
    const note = Number(count === 0) - Number(count === block.details.length - 1);
    if (line === undefined || !take(line.length + 1 + note * (CUT.length + 1))) return false;
    shown.set(block, count + 1);
    return true;
  };
  const isUrgent = (block: Block): boolean => rank(block) <= DANGEROUS.length;
  addTitles(ranked.filter(isUrgent));
  for (const block of ranked.filter(isUrgent)) addDetail(block);
  addTitles(ranked.filter((block) => !isUrgent(block)));
  for (let open = ranked; open.length > 0;) open = open.filter(addDetail);

  const lines = blocks.flatMap((block) => {
    const count = shown.get(block);
    if (count === undefined) return [];
    return [block.title, ...block.details.slice(0, count), ...(count > 0 && count < block.details.length ? [CUT] : [])];
  });
  return { lines, omitted: blocks.filter((block) => !shown.has(block)).map(({ resource }) => resource) };
}
