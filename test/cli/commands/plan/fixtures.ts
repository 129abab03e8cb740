import { stringify } from 'yaml';
import { compareSides, type Plan } from '../../../../cli/commands/plan/compare';
import type { SideFile } from '../../../../cli/commands/plan/sides';
import { now } from '../../files';

export function database(spec: object = {}, metadata: object = {}): object {
  return {
    apiVersion: 'database.company.com/v1',
    kind: 'PostgreSQLCluster',
    metadata: { name: 'db', namespace: 'billing', ...metadata },
    spec: { instances: 3, version: '16', storage: { size: '10Gi' }, ...spec },
  };
}

export function formatYaml(objects: object[]): string {
  return objects.map((each) => stringify(each, { version: '1.1' })).join('---\n');
}

/**
 * Plans the change between two sides. A side is given either as a list of objects, or as the texts of its files by
 * path.
 */
export function buildPlan(...[before, after]: (object[] | Record<string, string>)[]): Plan {
  const toFiles = (side: typeof before = [], folder: string): SideFile[] =>
    Object.entries(Array.isArray(side) ? { 'app.yaml': formatYaml(side) } : side).map(([below, text]) => {
      return { name: `${folder}/${below}`, below, bytes: Buffer.from(text), found: true };
    });
  return compareSides({ before: toFiles(before, 'old'), after: toFiles(after, 'new'), notes: [] }, { now });
}
