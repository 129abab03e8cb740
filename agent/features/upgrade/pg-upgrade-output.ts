const MAX_LINES = 5;
const MAX_CHARACTERS = 1500;

export interface UpgradeFailure {
  readonly message: string;
  /**
   * Whether pg_upgrade named objects that it cannot upgrade, or PostgreSQL refused a statement. pg_upgrade exits with
   * the same status when one of its servers or programs is killed, but then another attempt can succeed.
   */
  readonly refused: boolean;
}

/**
 * Builds a message from pg_upgrade's output and the file that the output names. From a log file only the errors are
 * taken, since its statements contain passwords.
 */
export async function explainFailure(
  output: string,
  read: (file: string) => Promise<string | undefined>,
): Promise<UpgradeFailure> {
  const lines = output.split('\n').map((line) => line.trim());
  const from = lines.findLastIndex((line) => /(\s|^)ok$|^-+$/.test(line)) + 1;
  const lastOutput = lines.slice(from).join(' ');
  const log = /Consult the last few lines of "([^"]+)"/.exec(lastOutput)?.[1];
  const list = /(\S+\.txt)\b/.exec(lastOutput)?.[1];
  const file = log ?? list;
  const text = ((file && (await read(file))) ?? '').split('\n');
  const details = log
    ? text.filter((line) => /\b(ERROR|FATAL):|: error: |^pg_restore: from TOC/.test(line)).slice(-MAX_LINES)
    : text.slice(0, 2 * MAX_LINES);
  const summary = lastOutput
    .replace(/Consult the last few lines.*|Failure, exiting|\*failure\*|\bfatal\b/g, '')
    .replace(/( is)? in (the )?file:? +\S+\.txt/, ':');
  const message = [summary, ...details].join(' ').replace(/\s+/g, ' ').trim();
  return {
    message: message.slice(0, MAX_CHARACTERS) || 'A server or a program that pg_upgrade had started has ended early.',
    refused: list !== undefined || /\bERROR:/.test(message),
  };
}
