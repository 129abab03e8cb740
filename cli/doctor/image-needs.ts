import type { Cluster } from '../../lib/api/cluster';
import { hasPooler } from '../../lib/api/cluster-pooler';
import { exporterImageOf } from '../../lib/api/monitoring';
import { catalogImage, type PlatformSettings } from '../../lib/api/platform';
import { majorOf } from '../../lib/api/versions';

/** An image, and how it is shown to work. */
export interface ImageNeed {
  readonly image: string;
  /** What it must have, each with the shell command that shows it. With none, its entrypoint is asked its version. */
  readonly tests: readonly { readonly what: string; readonly command: string }[];
}

type Test = ImageNeed['tests'][number];

const onPath = (program: string): Test => ({ what: program, command: `command -v ${program}` });
const runs = (program: string): Test => ({ what: `a working ${program}`, command: `${program} --version` });
const FOR_THE_AGENT = [runs('node'), onPath('tini')];

function postgresTests(version: string): Test[] {
  const major = majorOf(version);
  // Backquotes, since Kubernetes gives $(...) a meaning of its own.
  const command = `case \`postgres --version\` in *") ${major}"[!0-9]*) ;; *) false ;; esac`;
  return [{ what: `PostgreSQL ${major}`, command }, ...FOR_THE_AGENT, ...['bash', 'sleep', 'mkfifo'].map(onPath)];
}

/** The controller's image, the catalog's, and those that these databases will run. */
export function imageNeeds(settings: PlatformSettings, databases: readonly Cluster[]): ImageNeed[] {
  const needs = new Map<string, Map<string, Test>>();
  const add = (image: string, tests: readonly Test[]): void => {
    needs.set(image, new Map([...(needs.get(image) ?? []), ...tests.map((test) => [test.what, test] as const)]));
  };
  add(settings.controllerImage, [runs('howdah-controller'), onPath('howdah-agent')]);
  for (const [version, image] of Object.entries(settings.catalog)) add(image, postgresTests(version));
  for (const { spec } of databases) {
    const image = spec.image ?? catalogImage(settings, spec.version);
    const archives = spec.backup !== undefined && spec.backup.enabled !== false;
    const reads = spec.bootstrap?.restore ?? spec.standby?.destination;
    add(image, [...postgresTests(spec.version), ...(archives || reads ? [onPath('pgbackrest')] : [])]);
    if (hasPooler(spec)) add(spec.pooler?.image ?? image, [...FOR_THE_AGENT, runs('pgbouncer')]);
    const exporter = exporterImageOf(spec.monitoring, settings.registry);
    if (exporter) add(exporter, []);
  }
  return [...needs].map(([image, tests]) => ({ image, tests: [...tests.values()] }));
}
