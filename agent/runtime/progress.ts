/** Tells what long work is doing now, in a sentence. */
export type Progress = (message: string) => void;

export function mebibytes(bytes: number): string {
  return `${Math.ceil(bytes / 2 ** 20)} MiB`;
}
