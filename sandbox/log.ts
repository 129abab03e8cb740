/** Prints to standard error, so that standard output holds only a command's result. */
export function printProgress(message: string): void {
  process.stderr.write(`${message}\n`);
}

/** Writes a line with a timestamp to the log of a background process. */
export function log(message: string): void {
  printProgress(`${new Date().toISOString()} ${message}`);
}
