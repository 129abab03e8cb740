import { readFileSync } from 'node:fs';
import path from 'node:path';

export const MONITORING_FOLDER = path.join(__dirname, '../../monitoring');

const dashboard = JSON.parse(readFileSync(path.join(MONITORING_FOLDER, 'dashboard.json'), 'utf8'));

/** The queries of the dashboard's variables. */
export const variableQueries: string[] = dashboard.templating.list.map(({ query }: any) => query);

/** Returns the queries of the dashboard's panels, with the variables filled in as Grafana would for this database. */
export function panelQueries({ namespace, name }: { namespace: string; name: string }) {
  const variables: Record<string, string> = { namespace, cluster: name, __rate_interval: '1m' };
  const targets: { expr: string; legendFormat: string }[] = dashboard.panels.flatMap(({ targets = [] }) => targets);
  return targets.map(({ expr, legendFormat }) => ({
    expr: expr.replace(/\$(\w+)/g, (whole, variable) => variables[variable] ?? whole),
    legendLabels: [...legendFormat.matchAll(/\{\{(\w+)\}\}/g)].map(([, label]) => label!),
  }));
}

export function findMetricNames(text: string): string[] {
  return [...new Set(text.match(/\bhowdah_\w+/g))];
}
