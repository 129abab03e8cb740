import { LineCounter } from 'yaml';
import { parseFieldPath } from '../../lib/api/schema/field-path';
import { isRecord } from '../../lib/api/schema/openapi';
import type { SourceFile } from './files';
import type { Finding, SourceLocation } from './findings';
import { decodeText, refuseControlCharacters } from './yaml/encoding';
import { LIMITS, TOO_MANY_LINES, UnreadableFileError } from './yaml/limits';
import { findSyntaxProblem, parseDocuments, refuseLooseJson } from './yaml/syntax';
import { type LocatedValue, type ValueProblem, ValueReader } from './yaml/values';

/** One Kubernetes object of any kind, as kubectl would send it. */
export interface ParsedObject {
  readonly object: Record<string, unknown>;
  /** Findings about text that could be read, but probably not as it was meant. */
  readonly findings: Finding[];
  /** Returns where a field is written, or else where its nearest parent is. */
  locate(field: string): SourceLocation;
  /** How the field was written, if it is a scalar with no quotes. */
  getUnquotedText(field: string): string | undefined;
}

export interface Reading {
  readonly manifests: ParsedObject[];
  /** The errors that kept objects from being read, so that `manifests` may be incomplete. */
  readonly failures: Finding[];
}

const BARE_LIST = 'Kubernetes takes no bare list. Put it under items, with apiVersion: v1 and kind: List.';
const NO_OBJECT = 'This is no Kubernetes object. Give it an apiVersion, a kind and metadata, or remove it.';

/** Parses a YAML or JSON file as kubectl would, and keeps the place of every field for messages. */
export function readManifests({ name: file, bytes, found }: SourceFile): Reading {
  const reading: Reading = { manifests: [], failures: [] };
  const lines = new LineCounter();
  lines.addNewLine(0);
  const locateOffset = (offset: number): SourceLocation => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
  const fail = (offset: number, message: string): void => {
    reading.failures.push({ ...locateOffset(offset), severity: 'error', message });
  };
  try {
    const text = decodeText(bytes);
    if (found && !/\b(apiVersion|kind)\b/i.test(text)) return reading;
    for (const { index } of text.matchAll(/\n/g)) {
      if (lines.addNewLine(index + 1) > LIMITS.lines + 1) throw new UnreadableFileError(TOO_MANY_LINES);
    }
    refuseControlCharacters(text);
    const values = new ValueReader((offset) => locateOffset(offset).line);
    for (const document of parseDocuments(text)) {
      const { contents } = document;
      const syntaxProblem = findSyntaxProblem(document, text);
      if (syntaxProblem) {
        fail(syntaxProblem.offset, syntaxProblem.message);
        continue;
      }
      const { root, problems } = values.read(contents);
      if (root.value === null && problems.length === 0) continue;
      if (found && !holdsObjects(root.value)) continue;
      if (contents && /\.json$/i.test(file)) refuseLooseJson(text, contents.range);
      for (const [item, held] of assignToItems(problems, listItems(root))) {
        const own = held.map(({ offset, ...problem }): Finding => ({ ...locateOffset(offset), ...problem }));
        if (isObject(item.value))
          reading.manifests.push({ object: item.value, findings: own, ...createFieldLookup(item, locateOffset) });
        else fail(item.offset, holdsObjects(item.value) ? BARE_LIST : (own[0]?.message ?? NO_OBJECT));
      }
    }
  } catch (error) {
    if (!(error instanceof UnreadableFileError)) throw error;
    fail(error.offset, error.message);
  }
  return reading;
}

/**
 * Whether a value looks like a Kubernetes object. The test is loose, so that an object with a misspelt or missing key
 * still counts.
 */
function isObject(value: unknown): value is Record<string, unknown> {
  if (!isRecord(value)) return false;
  const keys = Object.keys(value).map((key) => key.toLowerCase());
  const has = (key: string): boolean => keys.includes(key);
  return (has('apiversion') && has('kind')) || ((has('metadata') || has('spec')) && (has('apiversion') || has('kind')));
}

function holdsObjects(value: unknown): boolean {
  return Array.isArray(value) ? value.some(isObject) : isObject(value);
}

/**
 * Returns the items of a list. An item with no type takes the list's, since the API server's own lists leave it out.
 */
function listItems(root: LocatedValue): LocatedValue[] {
  const { apiVersion, kind, items } = isRecord(root.value) ? root.value : {};
  if (typeof kind !== 'string' || !kind.endsWith('List') || !(items === null || Array.isArray(items))) return [root];
  return [...(root.children?.get('items')?.children?.values() ?? [])].flatMap((item) => {
    if (kind === 'List' || !isRecord(item.value)) return listItems(item);
    return { ...item, value: { apiVersion, kind: kind.slice(0, -'List'.length), ...item.value } };
  });
}

/** Assigns each problem to the item that it is written in, or else to the first item. */
function assignToItems(
  problems: readonly ValueProblem[],
  items: readonly LocatedValue[],
): [LocatedValue, ValueProblem[]][] {
  const shares = items.map((item): [LocatedValue, ValueProblem[]] => [item, []]);
  let holder = 0;
  for (const problem of problems.toSorted((a, b) => a.offset - b.offset)) {
    while ((items[holder + 1]?.offset ?? Infinity) <= problem.offset) holder++;
    shares[holder]?.[1].push(problem);
  }
  return shares;
}

function createFieldLookup(
  root: LocatedValue,
  locateOffset: (offset: number) => SourceLocation,
): Pick<ParsedObject, 'locate' | 'getUnquotedText'> {
  const find = (field: string): { nearest: LocatedValue; exact: boolean } => {
    let nearest = root;
    for (const part of parseFieldPath(field)) {
      const child = nearest.children?.get(part);
      if (!child) return { nearest, exact: false };
      nearest = child;
    }
    return { nearest, exact: true };
  };
  return {
    locate: (field) => locateOffset(find(field).nearest.offset),
    getUnquotedText: (field) => {
      const { nearest, exact } = find(field);
      return exact ? nearest.unquoted : undefined;
    },
  };
}
