const MOST_LINES = 5;
const MOST_CHARACTERS = 1500;

/** pg_upgrade names the file that says why. Of a log only the errors are told, since its statements hold passwords. */
export async function explainFailure(
  output: string,
  read: (file: string) => Promise<string | undefined>,
): Promise<string> {
  const lines = output.split('\n').map((line) => line.trim());
  const from = lines.findLastIndex((line) => /(\s|^)ok$|^-+$/.test(line)) + 1;
  const said = lines.slice(from).join(' ');
  const [log, list] = [/Consult the last few lines of "([^"]+)"/.exec(said)?.[1], /(\S+\.txt)\b/.exec(said)?.[1]];
  const file = log ?? list;
  const text = ((file && (await read(file))) ?? '').split('\n');
  const details = log
    ? text.filter((line) => /\b(ERROR|FATAL):|: error: |^pg_restore: from TOC/.test(line)).slice(-MOST_LINES)
    : text.slice(0, 2 * MOST_LINES);
  const summary = said
    .replace(/Consult the last few lines.*|Failure, exiting|\*failure\*|\bfatal\b/g, '')
    .replace(/( is)? in (the )?file:? +\S+\.txt/, ':');
  return [summary, ...details].join(' ').replace(/\s+/g, ' ').trim().slice(0, MOST_CHARACTERS);
}
