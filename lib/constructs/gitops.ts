import { type App, Chart } from 'cdk8s';
import type { Construct } from 'constructs';
import { fillDefaults, toFieldSchema } from '../api/schema/openapi';
import { findFieldErrors, formatFieldError } from '../api/schema/validation';
import { healthChecksManifest } from '../gitops/health';
import { findLayoutErrors, getDefaultPath, includePattern } from '../gitops/layout';
import { applicationManifest, projectManifest, rootManifests, teamManifests } from '../gitops/manifests';
import { gitOpsPropsSchema, type GitOpsSettings } from '../gitops/props';
import { findTeamErrors, findUnguardedNamespaces } from '../gitops/teams';
import { checkWholeApp } from '../synth/app-checks';
import { listBundles } from '../synth/bundles';
import { mark } from '../synth/construct-tree';
import { warnAtSynth } from '../synth/diagnostics';
import { validateOnce } from '../synth/once';
import { withSafeQuoting } from '../synth/yaml';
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
    const filled = fillDefaults(toFieldSchema(gitOpsPropsSchema), props ?? {}) as GitOpsSettings;
    const settings = { ...filled, defaultPath: getDefaultPath(app) };
    super(scope, id, () => childManifests(app, settings));
    mark(this, 'GitOps');
    checkWholeApp(this);
    // The root chart is a sibling of this chart and not a child, since a plain App would otherwise put a hash and a
    // number in the file's name.
    if (!app.node.tryFindChild('root')) {
      const include = (): string => includePattern(app, { name: 'gitops', charts: [this] });
      mark(new LateChart(app, 'root', () => rootManifests(settings, include())), 'Root');
    }
    const propErrors = findFieldErrors(gitOpsPropsSchema, props ?? {}).map(formatFieldError);
    validateOnce(this, () => [...propErrors, ...findLayoutErrors(app)]);
    if (propErrors.length > 0) return;
    validateOnce(this, () => findTeamErrors(settings, listBundles(app)));
    warnAtSynth(this, () => findUnguardedNamespaces(settings, app));
  }
}

function childManifests(app: App, settings: GitOpsSettings): object[] {
  const bundles = listBundles(app).filter(({ name }) => name !== 'root' && name !== 'gitops');
  const namespaces = new Set(bundles.map(({ namespace }) => namespace));
  return [
    ...(settings.healthChecks ? [healthChecksManifest(settings.argoNamespace)] : []),
    ...[...namespaces].map((namespace) => projectManifest(settings, namespace)),
    ...bundles.map((bundle) => applicationManifest(settings, bundle, includePattern(app, bundle))),
    ...settings.teams.flatMap((team) => teamManifests(settings, team)),
  ];
}
