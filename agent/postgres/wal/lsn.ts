export function parseLsn(text: string): number {
  const match = /^([0-9A-F]{1,8})\/([0-9A-F]{1,8})$/i.exec(text);
  if (!match) throw new Error(`"${text}" is not a WAL position.`);
  return parseInt(match[1] ?? '', 16) * 2 ** 32 + parseInt(match[2] ?? '', 16);
}

export function formatLsn(lsn: number): string {
  return `${Math.floor(lsn / 2 ** 32).toString(16)}/${(lsn % 2 ** 32).toString(16)}`.toUpperCase();
}

export function formatHex8(value: number): string {
  return value.toString(16).toUpperCase().padStart(8, '0');
}

/** Returns the name of the timeline's WAL segment that holds the LSN. */
export function formatSegmentName(timeline: number, lsn: number, segmentBytes: number): string {
  return (
    formatHex8(timeline) +
    formatHex8(Math.floor(lsn / 2 ** 32)) +
    formatHex8(Math.floor((lsn % 2 ** 32) / segmentBytes))
  );
}

/** Returns the LSN at which a WAL segment begins, or undefined if the name is not that of a segment. */
export function parseSegmentStart(name: string, segmentBytes: number): number | undefined {
  if (!/^[0-9A-F]{24}$/.test(name)) return undefined;
  return parseInt(name.slice(8, 16), 16) * 2 ** 32 + parseInt(name.slice(16), 16) * segmentBytes;
}
