/**
 * Returns the names in the table of a page's section "Metrics". An agent's metrics exist only with a running server, so
 * the baseline reads the docs, and test/monitoring checks that the code matches these tables.
 */
export function parseMetricNames(markdown: string): string[] {
  const section = /^## Metrics$([^]*?)(?=^#|$(?![^]))/m.exec(markdown)?.[1] ?? '';
  const firstCells = section.match(/^\| `[^|]+/gm)?.join('') ?? '';
  return [...firstCells.matchAll(/`(?:howdah_)?(\w+)`/g)].map(([, name]) => `howdah_${name}`);
}
