import type { z } from 'zod';

// Whatever one release of Howdah writes for another to read is a JSON object with a `format`, or a list that begins
// with one. The number stays while fields are only added and are optional, and rises with any other change. With no
// number, the format is 1.

/** The highest that this release reads, and the one that it writes. */
const FORMAT = 1;

/** The reason of a condition, and the state of an instance, that a newer format holds up. */
export const FORMAT_TOO_NEW = 'FormatTooNew';

/** Unlike damage, this is never mended by starting afresh: a later release still needs what it wrote. */
export class NewerFormatError extends Error {
  /** @param what is the subject of a sentence, such as "The Lease's record". */
  constructor(what: string, format: number) {
    super(
      `${what} has format ${format}, which needs a newer version of Howdah. It is left untouched: run the version that wrote it.`,
    );
  }
}

/** The refusal to give, if a later release wrote this text. */
export function newerFormatOf(what: string, text: string | undefined): NewerFormatError | undefined {
  return refusalOf(what, jsonOf(text));
}

/**
 * `undefined` if the text is missing or damaged.
 *
 * @throws a `NewerFormatError` if a later release wrote it.
 */
export function tryParseStored<T>(what: string, schema: z.ZodType<T>, text: string | undefined): T | undefined {
  const json = jsonOf(text);
  const refusal = refusalOf(what, json);
  if (refusal) throw refusal;
  return schema.safeParse(json).data;
}

/** @throws if it is newer, missing or damaged, with a message that quotes none of it, since it may hold passwords. */
export function parseStored<T>(what: string, schema: z.ZodType<T>, text: string | undefined): T {
  const value = tryParseStored(what, schema, text);
  if (value === undefined) throw new Error(`${what} is damaged.`);
  return value;
}

function jsonOf(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}

function refusalOf(what: string, json: unknown): NewerFormatError | undefined {
  const head: unknown = Array.isArray(json) ? json[0] : json;
  const format = (head as { format?: unknown } | null | undefined)?.format;
  return typeof format === 'number' && format > FORMAT ? new NewerFormatError(what, format) : undefined;
}
