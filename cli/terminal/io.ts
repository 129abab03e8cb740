import { createInterface } from 'node:readline';

export interface ConfirmOptions {
  readonly yes?: boolean;
}

/** Returns only if the answer is yes. The end of the input counts as no. */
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
