/** A tilde comes before the end of the text, which comes before letters, which come before other signs. */
function rankCharacter(character: string | undefined): number {
  if (character === undefined) return 0;
  if (character === '~') return -1;
  return character.charCodeAt(0) + (/[a-z]/i.test(character) ? 0 : 256);
}

function compareParts(left: string, right: string): number {
  // Runs of other characters are at the even places, and runs of digits at the odd ones.
  const leftRuns = left.split(/(\d+)/);
  const rightRuns = right.split(/(\d+)/);
  for (let run = 0; run < Math.max(leftRuns.length, rightRuns.length); run++) {
    const a = leftRuns[run] ?? '';
    const b = rightRuns[run] ?? '';
    if (run % 2 === 1 && Number(a) !== Number(b)) return Number(a) - Number(b);
    for (let index = 0; run % 2 === 0 && index < Math.max(a.length, b.length); index++) {
      if (a[index] !== b[index]) return rankCharacter(a[index]) - rankCharacter(b[index]);
    }
  }
  return 0;
}

function splitVersion(version: string): string[] {
  const [, epoch = '0', upstream = '', revision = ''] = /^(?:(\d+):)?(.*?)(?:-([^-]*))?$/.exec(version) ?? [];
  return [epoch, upstream, revision];
}

/** Orders two versions as dpkg does. The result is negative if the first is older. */
export function compareDebianVersions(left: string, right: string): number {
  const others = splitVersion(right);
  return splitVersion(left).reduce((order, part, index) => order || compareParts(part, others[index] ?? ''), 0);
}
