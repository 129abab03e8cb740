import { Chart, Names, YamlOutputType, type App } from 'cdk8s';
import type { Construct } from 'constructs';
import { describeFault, findFaults } from '../api/faults';
import { fieldSchemaOf, fillDefaults } from '../api/openapi';
import { healthChecksManifest } from '../gitops/health';
import { applicationManifest, projectManifest, rootManifests, teamManifests } from '../gitops/manifests';
import { findMisplaced } from '../gitops/placement';
import { gitOpsPropsSchema, type GitOpsSettings } from '../gitops/props';
import { findTeamFaults, findUnguardedNamespaces } from '../gitops/teams';
import { bundlesOf, findBundleFaults, type Bundle } from '../synth/bundles';
import { checkWholeApp } from '../synth/app-checks';
import { isMarked, mark } from '../synth/marks';
import { validateOnce } from '../synth/once';
import { warnAtSynth } from '../synth/warnings';
import { withSafeQuoting } from '../synth/yaml';
import type { PlatformApp } from './platform-app';
import type { GitOpsProps } from './props.generated';

/** A chart whose manifests are made at synth, when every other chart is known. */
class LateChart extends Chart {
  readonly #manifests: () => object[];

  constructor(scope: Construct, id: string, manifests: () => object[]) {
    super(scope, id);
    this.#manifests = manifests;
  }

  override toJson(): unknown[] {
    return [...(super.toJson() as unknown[]), ...this.#manifests().map(withSafeQuoting)];
  }
}

/**
 * Argo CD's projects and Applications for every chart of the app, whether it is declared before or after this one.
 * It also writes `root.yaml`, the one file to apply by hand.
 */
export class GitOps extends LateChart {
  constructor(scope: Construct, id: string, props: GitOpsProps) {
    const app = scope.node.root as App;
    const filled = fillDefaults(fieldSchemaOf(gitOpsPropsSchema), props ?? {}) as GitOpsSettings;
    const settings = { ...filled, defaultPath: defaultPathOf(app) };
    super(scope, id, () => childManifests(app, settings));
    mark(this, 'GitOps');
    checkWholeApp(this);
    // Beside this chart and not in it, since a plain App would put a hash and a number in the file's name.
    if (!app.node.tryFindChild('root')) {
      const include = (): string => includePattern(app, { name: 'gitops', charts: [this] });
      mark(new LateChart(app, 'root', () => rootManifests(settings, include())), 'Root');
    }
    const propFaults = findFaults(gitOpsPropsSchema, props ?? {}).map(describeFault);
    validateOnce(this, () => [...propFaults, ...findLayoutFaults(app)]);
    if (propFaults.length > 0) return;
    validateOnce(this, () => findTeamFaults(settings, bundlesOf(app)));
    warnAtSynth(this, () => findUnguardedNamespaces(settings, app));
  }
}

function defaultPathOf(app: App): string {
  const environment = isMarked(app, 'PlatformApp') ? (app as PlatformApp).environment : undefined;
  return environment === undefined ? 'dist' : `dist/${environment}`;
}

function childManifests(app: App, settings: GitOpsSettings): object[] {
  const bundles = bundlesOf(app).filter(({ name }) => name !== 'root' && name !== 'gitops');
  const namespaces = new Set(bundles.map(({ namespace }) => namespace));
  return [
    ...(settings.healthChecks ? [healthChecksManifest(settings.argoNamespace)] : []),
    ...[...namespaces].map((namespace) => projectManifest(settings, namespace)),
    ...bundles.map((bundle) => applicationManifest(settings, bundle, includePattern(app, bundle))),
    ...settings.teams.flatMap((team) => teamManifests(settings, team)),
  ];
}

/** The glob for a bundle's files. A plain App writes one for each chart, and numbers them once any depends on another. */
function includePattern(app: App, { name, charts }: Bundle): string {
  if (isMarked(app, 'PlatformApp')) return `${name}.yaml`;
  const files = charts.map((chart) => `${Names.toDnsLabel(chart)}${app.outputFileExtension}`);
  return `{${files.flatMap((file) => [file, `[0-9][0-9][0-9][0-9]-${file}`]).join(',')}}`;
}

function findLayoutFaults(app: App): string[] {
  const bundles = bundlesOf(app);
  const faults = [...findBundleFaults(bundles), ...findMisplaced(bundles)];
  if (!isMarked(app.node.findChild('root'), 'Root')) {
    faults.push('needs the id "root" for the root Application. Rename the construct that has it.');
  }
  if (app.yamlOutputType !== YamlOutputType.FILE_PER_CHART) {
    faults.push('needs one file for each chart. Remove yamlOutputType from the App, or use PlatformApp.');
  }
  return faults;
}
