const MIB = 2 ** 20;

/** What one file may cost. Each is far above what the API server takes in one object. */
export const LIMITS = {
  bytes: 8 * MIB,
  /**
   * Tokens are keys, values, punctuation, spaces and line ends. The parser's time and memory grow with these, and not
   * with the bytes.
   */
  tokens: 1_000_000,
  /** A text of many lines is one token, and the parser keeps a list for each of its lines. */
  lines: 500_000,
  depth: 100,
  /** What all the aliases of a file may stand for, in characters. */
  aliased: 2 * MIB,
  /** How many findings are listed. The rest are only counted. */
  findings: 100,
} as const;

export const TOO_LARGE = `The file is larger than the limit of ${LIMITS.bytes / MIB} MiB. Split it.`;
export const TOO_MANY_TOKENS = `The file has more than the limit of ${LIMITS.tokens} YAML tokens. Split it.`;
export const TOO_MANY_LINES = `The file has more than the limit of ${LIMITS.lines} lines. Split it.`;
export const TOO_DEEP = `This is nested deeper than the limit of ${LIMITS.depth} levels. Flatten it.`;
export const TOO_ALIASED = `The aliases up to here stand for more than the limit of ${LIMITS.aliased / MIB} MiB. Use fewer, or split the file.`;

/** This error ends the reading of a file, and becomes a finding at `offset`. */
export class UnreadableFileError extends Error {
  constructor(
    message: string,
    readonly offset = 0,
  ) {
    super(message);
  }
}
