/**
 * The names in the table of a page's section "Metrics". An agent's metrics exist only beside a running server, so it
 * is test/monitoring that holds the code to these tables.
 */
export function parseMetricNames(markdown: string): string[] {
  const section = /^## Metrics$([^]*?)(?=^#|$(?![^]))/m.exec(markdown)?.[1] ?? '';
  const firstCells = section.match(/^\| `[^|]+/gm)?.join('') ?? '';
  return [...firstCells.matchAll(/`(?:howdah_)?(\w+)`/g)].map(([, name]) => `howdah_${name}`);
}
