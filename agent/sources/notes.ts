/** Notes go into a pod's annotation and a cluster's status, whose sizes are limited. */
const MAX_NAMES = 20;

/** Formats a note on what differs from a source, as `text: name, name.` The result is empty if there are no names. */
export function formatNote(names: readonly string[], text: string): string[] {
  const distinct = [...new Set(names)];
  if (distinct.length === 0) return [];
  const rest = distinct.length > MAX_NAMES ? `, and ${distinct.length - MAX_NAMES} more` : '';
  return [`${text}: ${distinct.slice(0, MAX_NAMES).join(', ')}${rest}.`];
}
