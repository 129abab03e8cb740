import type { z } from 'zod';

// Whatever one release of Howdah writes for another to read is a JSON object with a `format`. The number stays as it is
// while fields are only added and are optional, and rises with any other change. An object with none has format 1.

/** The highest that this release reads, and the one that it writes. */
const FORMAT = 1;

/** Unlike damage, this is never mended by starting afresh: a later release still needs what it wrote. */
export class NewerFormatError extends Error {
  /** @param what is the subject of a sentence, such as "The Lease's record". */
  constructor(what: string, format: number) {
    super(
      `${what} has format ${format}, which needs a newer version of Howdah. It is left untouched: run the version that wrote it.`,
    );
  }
}

/** @throws a `NewerFormatError` if a later release wrote this value. */
export function refuseNewer(what: string, json: unknown): void {
  const format: unknown = (json as { format?: unknown } | null | undefined)?.format;
  if (typeof format === 'number' && format > FORMAT) throw new NewerFormatError(what, format);
}

/**
 * `undefined` if the text is missing or damaged.
 *
 * @throws a `NewerFormatError` if a later release wrote it.
 */
export function tryParseStored<T>(what: string, schema: z.ZodType<T>, text: string | undefined): T | undefined {
  let json: unknown;
  try {
    json = JSON.parse(text ?? '');
  } catch {
    return undefined;
  }
  refuseNewer(what, json);
  return schema.safeParse(json).data;
}

/** @throws if it is newer, missing or damaged, with a message that quotes none of it, since it may hold passwords. */
export function parseStored<T>(what: string, schema: z.ZodType<T>, text: string | undefined): T {
  const value = tryParseStored(what, schema, text);
  if (value === undefined) throw new Error(`${what} is damaged.`);
  return value;
}
