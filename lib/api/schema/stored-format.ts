import type { z } from 'zod';

// Data that one release of Howdah writes for another to read is a JSON object with a `format` number, or a list that
// begins with such an object. Adding an optional field keeps the number, and any other change raises it. Data with no
// number has format 1.

/** The highest format that this release reads, and the format that it writes. */
const FORMAT = 1;

/** The reason of a condition, and the state of an instance, while data in a newer format blocks progress. */
export const FORMAT_TOO_NEW = 'FormatTooNew';

/**
 * Thrown for data that a later release wrote. Unlike damaged data, such data is never overwritten, since the later
 * release still needs it.
 */
export class NewerFormatError extends Error {
  /** @param what Names the data at the start of the message, such as "The Lease's record". */
  constructor(what: string, format: number) {
    super(
      `${what} has format ${format}, which needs a newer version of Howdah. It is left untouched: run the version that wrote it.`,
    );
  }
}

/** The error to report if a later release wrote this text. */
export function findNewerFormatError(what: string, text: string | undefined): NewerFormatError | undefined {
  return checkFormat(what, tryParseJson(text));
}

/**
 * Parses stored JSON. Returns `undefined` if the text is missing or damaged.
 *
 * @throws a `NewerFormatError` if a later release wrote the text.
 */
export function tryParseStored<T>(what: string, schema: z.ZodType<T>, text: string | undefined): T | undefined {
  const json = tryParseJson(text);
  const formatError = checkFormat(what, json);
  if (formatError) throw formatError;
  return schema.safeParse(json).data;
}

/**
 * Parses stored JSON.
 * @throws if the text is newer, missing or damaged. The message quotes none of the text, which may hold passwords.
 */
export function parseStored<T>(what: string, schema: z.ZodType<T>, text: string | undefined): T {
  const value = tryParseStored(what, schema, text);
  if (value === undefined) throw new Error(`${what} is damaged.`);
  return value;
}

function tryParseJson(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

function checkFormat(what: string, json: unknown): NewerFormatError | undefined {
  const head: unknown = Array.isArray(json) ? json[0] : json;
  const format = (head as { format?: unknown } | null | undefined)?.format;
  return typeof format === 'number' && format > FORMAT ? new NewerFormatError(what, format) : undefined;
}
