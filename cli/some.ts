/** A few of many names. */
export function formatNames(names: Iterable<string>): string {
  const all = [...new Set(names)];
  return all.length > 5 ? `${all.slice(0, 4).join(', ')} and ${all.length - 4} more` : all.join(', ');
}
