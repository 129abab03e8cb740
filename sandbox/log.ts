/** Prints to standard error, so that standard output holds only a command's result. */
export function progress(message: string): void {
  process.stderr.write(`${message}\n`);
}

/** Writes a line with a timestamp to the log of a background process. */
export function log(message: string): void {
  progress(`${new Date().toISOString()} ${message}`);
}
