import { Chart, Names } from 'cdk8s';
import type { IConstruct } from 'constructs';
import { dnsLabel } from '../api/schema/fields';
import { findFieldErrors, formatFieldError } from '../api/schema/validation';
import { isMarked } from './construct-tree';

/** The charts that one Argo CD Application syncs, and that `PlatformApp` writes to one file. */
export interface Bundle {
  readonly name: string;
  /** Set when the charts are a team's, and so are confined to this namespace. */
  readonly namespace?: string;
  readonly charts: Chart[];
}

/**
 * Groups an app's charts into bundles. Charts with a namespace are grouped by the namespace and not by their ids. A
 * database that moves between such charts then stays in the same file, so no Application prunes what another is about
 * to create.
 */
export function listBundles(app: IConstruct): Bundle[] {
  const bundles = new Map<string, Bundle>();
  for (const chart of app.node.findAll().filter((construct): construct is Chart => Chart.isChart(construct))) {
    const { name, namespace } = chooseBundle(chart);
    // Bundles that only share a name stay apart, so that the clash can be reported.
    const key = namespace === undefined ? `chart/${chart.node.path}` : `namespace/${namespace}`;
    const bundle = bundles.get(key) ?? { name, namespace, charts: [] };
    bundle.charts.push(chart);
    bundles.set(key, bundle);
  }
  return [...bundles.values()];
}

function chooseBundle(chart: Chart): Omit<Bundle, 'charts'> {
  if (isMarked(chart, 'Root')) return { name: 'root' };
  if (isMarked(chart, 'GitOps')) return { name: 'gitops' };
  if (isMarked(chart, 'Platform')) return { name: 'platform' };
  if (chart.namespace) return { name: `team-${chart.namespace}`, namespace: chart.namespace };
  return { name: Names.toDnsLabel(chart, { includeHash: false }) };
}

/** An error for each bundle that cannot have a file and an Application of its own. */
export function findBundleErrors(bundles: readonly Bundle[]): string[] {
  return [...bundles.flatMap(findNameErrors), ...findClashes(bundles)];
}

/** Validates a chart's namespace. cdk8s accepts any text there, and the namespace becomes part of a file's name. */
function findNameErrors({ namespace, charts }: Bundle): string[] {
  if (namespace === undefined) return [];
  return findFieldErrors(dnsLabel, namespace).map(
    (error) => `[${charts[0]?.node.path}] ${formatFieldError({ ...error, field: 'namespace' })}`,
  );
}

function findClashes(bundles: readonly Bundle[]): string[] {
  const firsts = new Map<string, Bundle>();
  return bundles.flatMap((bundle) => {
    const first = firsts.get(bundle.name);
    if (!first) firsts.set(bundle.name, bundle);
    const path = bundle.charts[0]?.node.path;
    const other = first?.charts[0]?.node.path;
    return first
      ? [`[${path}] would be written as "${bundle.name}", like ${other}. Rename or remove one of them.`]
      : [];
  });
}
