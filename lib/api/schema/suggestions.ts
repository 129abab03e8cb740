import leven from 'leven';
import { type FieldPath, formatFieldPath, getSchemaAt } from './field-path';
import { FOREIGN_NAMES, SEPARATE_SECTIONS } from './foreign-names';
import type { FieldSchema } from './openapi';

/** With more candidates than this, nothing is suggested. */
const MAX_SUGGESTIONS = 3;

const normalize = (name: PropertyKey): string =>
  String(name)
    .toLowerCase()
    .replace(/[-_. ]/g, '');

/** Finds the names that `given` may be a misspelling of. Case and punctuation are ignored. */
export function findClosestNames(given: string, names: readonly string[]): string[] {
  const word = normalize(given);
  const letters = (text: string): string => [...text].sort().join('');
  const distance = (name: string): number => {
    if (Math.abs(name.length - word.length) > 2) return Infinity;
    // Two letters that changed places count as one edit.
    const edits = leven(word, name);
    return edits === 2 && letters(word) === letters(name) ? 1 : edits;
  };
  const allowed = word.length < 3 ? 0 : word.length < 6 ? 1 : 2;
  const near = names.filter((name) => distance(normalize(name)) <= allowed);
  return keepLowest(near, (name) => distance(normalize(name)));
}

/**
 * Suggests the fields that may be meant by the unknown field at `path`. The unknown field may be misspelt, have the
 * name that another operator uses, or be at the wrong level.
 */
export function suggestFields(root: FieldSchema, path: FieldPath): FieldPath[] {
  const parent = path.slice(0, -1);
  const given = String(path.at(-1));
  const siblings = Object.keys(getSchemaAt(root, parent)?.properties ?? {});
  const misspelt = findClosestNames(given, siblings).map((name) => [...parent, name]);
  const nearest = (ending: string): FieldPath[] => {
    const fields = (indexFieldsBySuffix(root).get(normalize(ending)) ?? []).filter((field) =>
      canBeMeant(parent, field),
    );
    return keepLowest(fields, (field) => stepsBetween(parent, field)).map((field) => copyListIndexes(parent, field));
  };
  const guesses = [
    misspelt.filter((field) => normalize(field.at(-1) ?? '') === normalize(given)),
    (fieldsByForeignName.get(normalize(given)) ?? []).flatMap(nearest),
    misspelt,
    nearest(given),
  ];
  return guesses.find(({ length }) => length > 0 && length <= MAX_SUGGESTIONS) ?? [];
}

/**
 * Rules out the section that already holds the unknown field, and anything outside the list item or separate section
 * around that field.
 */
function canBeMeant(parent: FieldPath, field: FieldPath): boolean {
  const shared = sharedLength(parent, field);
  const scope = parent.findLastIndex((part) => typeof part === 'number' || SEPARATE_SECTIONS.includes(part));
  return shared < field.length && shared > scope;
}

/** Copies the list indexes of `parent` into a suggestion. `indexFieldsBySuffix` knows only index 0 of each list. */
function copyListIndexes(parent: FieldPath, field: FieldPath): FieldPath {
  const shared = sharedLength(parent, field);
  return [...parent.slice(0, shared), ...field.slice(shared)];
}

/** Formats the suggestions as a question. A sibling of `path` is named by its key, and any other field by its path. */
export function describeSuggestions(path: FieldPath, suggestions: readonly FieldPath[]): string {
  const isSibling = (field: FieldPath): boolean => stepsBetween(path.slice(0, -1), field) === 0;
  const name = (field: FieldPath): string => {
    if (isSibling(field)) return String(field.at(-1));
    return field.length === 1 ? `${formatFieldPath(field)}, at the top level` : formatFieldPath(field);
  };
  return `Did you mean ${suggestions.map(name).join(' or ')}?`;
}

const fieldsByForeignName = new Map<string, string[]>();
for (const [ours, names] of Object.entries(FOREIGN_NAMES)) {
  for (const name of names.map(normalize))
    fieldsByForeignName.set(name, [...(fieldsByForeignName.get(name) ?? []), ours]);
}

const indexes = new WeakMap<FieldSchema, Map<string, FieldPath[]>>();

/**
 * Indexes every field under each suffix of its path, so that `size`, `storageSize` and `storage.size` all find the same
 * field.
 */
function indexFieldsBySuffix(root: FieldSchema): Map<string, FieldPath[]> {
  const known = indexes.get(root);
  if (known) return known;
  const index = new Map<string, FieldPath[]>();
  for (const field of listFields(root, [])) {
    const names = field.filter((part) => typeof part === 'string').map(normalize);
    for (const ending of names.map((_, start) => names.slice(start).join(''))) {
      index.set(ending, [...(index.get(ending) ?? []), field]);
    }
  }
  indexes.set(root, index);
  return index;
}

function listFields({ properties = {}, items }: FieldSchema, path: FieldPath): FieldPath[] {
  if (items) return listFields(items, [...path, 0]);
  return Object.entries(properties).flatMap(([name, child]) => [
    [...path, name],
    ...listFields(child, [...path, name]),
  ]);
}

/** How many levels lie between `parent` and the object that holds `field`. */
function stepsBetween(parent: FieldPath, field: FieldPath): number {
  const holder = field.slice(0, -1);
  return parent.length + holder.length - 2 * sharedLength(parent, holder);
}

/** Counts the leading parts that two paths share. Any two list indexes count as equal. */
function sharedLength(one: FieldPath, other: FieldPath): number {
  const same = (at: number): boolean =>
    one[at] === other[at] || (typeof one[at] === 'number' && typeof other[at] === 'number');
  let shared = 0;
  while (shared < Math.min(one.length, other.length) && same(shared)) shared++;
  return shared;
}

function keepLowest<T>(items: readonly T[], score: (item: T) => number): T[] {
  const best = Math.min(...items.map(score));
  return items.filter((item) => score(item) === best);
}
