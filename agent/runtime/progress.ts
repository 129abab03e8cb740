/** Reports, in a sentence, what a long task is doing. */
export type Progress = (message: string) => void;

export function formatMebibytes(bytes: number): string {
  return `${Math.ceil(bytes / 2 ** 20)} MiB`;
}
