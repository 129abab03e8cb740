import fs from 'node:fs';
import path from 'node:path';
import { parse, stringify } from 'yaml';
import { findBreaks, type Surface } from './surface';

export const BASELINE = path.join(__dirname, '../../test/compatibility/baseline.yaml');

const HEADER = '# What Howdah promises to keep. Written by `npm run baseline`: see docs/compatibility.md.\n';

export function readBaseline(file: string): Surface {
  return parse(fs.readFileSync(file, 'utf8')) as Surface;
}

/** Writes the baseline, and returns the breaking changes. Without `acceptBreaks`, any such change throws instead. */
export function renewBaseline(file: string, surface: Surface, { acceptBreaks }: { acceptBreaks: boolean }): string[] {
  // Otherwise deleting the file would be a way to record anything.
  if (!fs.existsSync(file) && !acceptBreaks) {
    throw new Error(`${file} does not exist. Restore it from Git, or start anew with --accept-breaks.`);
  }
  const breaks = fs.existsSync(file) ? findBreaks(readBaseline(file), surface) : [];
  if (breaks.length > 0 && !acceptBreaks) {
    const fix = 'Undo them, or record them with `npm run baseline -- --accept-breaks`.';
    throw new Error(['These changes break a promise, so nothing was written:', ...breaks, fix].join('\n'));
  }
  fs.writeFileSync(file, HEADER + stringify(surface, { lineWidth: 0, aliasDuplicateObjects: false }));
  return breaks;
}
