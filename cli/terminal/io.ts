import { createInterface } from 'node:readline';

export interface ConfirmOptions {
  readonly yes?: boolean;
}

/** Asks a question, and throws unless the answer is yes. The end of the input counts as no. */
export async function confirm(question: string, { yes }: ConfirmOptions): Promise<void> {
  if (yes) return;
  const lines = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    lines.once('close', () => resolve(''));
    lines.question(`${question} Type yes to go on: `, resolve);
  });
  lines.close();
  if (!process.stdin.isTTY) console.error();
  if (answer.trim().toLowerCase() !== 'yes') throw new Error('Nothing was done. To go on unasked, pass --yes.');
}

/** A command prints `text`, or with `-o json` it prints `data`. */
export interface CommandOutput {
  readonly text: string;
  readonly data: object;
}

export function printOutput({ text, data }: CommandOutput, format: string): void {
  console.log(format === 'json' ? JSON.stringify(data, null, 2) : text);
}

/** Progress goes to standard error, so that standard output holds the result alone. */
export function reportProgress(message: string): void {
  console.error(message);
}
