const MIB = 2 ** 20;

/** The limits on one file. Each is far above what the API server accepts in one object. */
export const LIMITS = {
  bytes: 8 * MIB,
  /**
   * Tokens are keys, values, punctuation, spaces and line ends. The parser's time and memory grow with these, and not
   * with the bytes.
   */
  tokens: 1_000_000,
  /**
   * Lines have their own limit, since a text of many lines is one token but the parser allocates a list for each line.
   */
  lines: 500_000,
  depth: 100,
  /** The total size that a file's aliases may expand to, in characters. */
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
