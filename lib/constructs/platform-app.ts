import path from 'node:path';
import { ApiObject, App, type AppProps, Chart, DependencyGraph, type IResolver, type Lazy } from 'cdk8s';
import { z } from 'zod';
import { dnsLabel } from '../api/schema/fields';
import { findFieldErrors, formatFieldError } from '../api/schema/validation';
import { findUngranted, type TeamGrant } from '../gitops/placement';
import { teamGrantSchema } from '../gitops/props';
import { checkWholeApp } from '../synth/app-checks';
import { findBundleErrors, listBundles } from '../synth/bundles';
import { listApiObjects, mark, renderManifest } from '../synth/construct-tree';
import { SynthError } from '../synth/diagnostics';
import { asOneSynth } from '../synth/once';
import { writeOutput } from '../synth/output';
import { ESCAPED_SURROGATE, findLoneSurrogates, toYamlStream } from '../synth/yaml';

export interface PlatformAppProps extends Pick<AppProps, 'outdir' | 'resolvers'> {
  /**
   * Gives this app a folder of its own in `outdir`, such as `dist/staging`. Make one app for each environment.
   * @default none: the files go into `outdir` itself
   */
  readonly environment?: string;
  /**
   * In a team's own repository, what the platform's `GitOps` grants it. Synth then refuses what Argo CD would.
   * @default no such check
   */
  readonly team?: TeamGrant;
}

const propsSchema = z.strictObject({
  outdir: z.string().optional(),
  resolvers: z.array(z.unknown()).optional(),
  environment: dnsLabel.optional(),
  team: teamGrantSchema.optional(),
});

/**
 * Resolves lazy values by their shape. cdk8s' own resolver uses `instanceof`, and so misses the lazy values of another
 * copy of cdk8s.
 */
const anyLazy: IResolver = {
  resolve(context) {
    const value = context.value as Partial<Lazy>;
    if (typeof value.produce === 'function') context.replaceValue(value.produce());
  },
};

/**
 * A cdk8s `App` for a repository that Argo CD syncs. It writes one file for each Application, writes nothing unless
 * the whole app is valid, and removes the files that it no longer produces.
 */
export class PlatformApp extends App {
  readonly environment?: string;
  readonly #team?: TeamGrant;

  constructor(props: PlatformAppProps = {}) {
    const errors = findFieldErrors(propsSchema, { ...props, resolvers: undefined });
    if (errors.length > 0) throw new SynthError(errors.map((error) => `[PlatformApp] ${formatFieldError(error)}`));
    const { environment, team, resolvers = [], outdir = process.env.CDK8S_OUTDIR ?? 'dist' } = props;
    super({
      outdir: environment === undefined ? outdir : path.join(outdir, environment),
      outputFileExtension: '.yaml',
      resolvers: [...resolvers, anyLazy],
    });
    this.environment = environment;
    this.#team = team;
    mark(this, 'PlatformApp');
    checkWholeApp(this);
  }

  override synth(): void {
    const files = asOneSynth(this, () => this.render());
    writeOutput(this.outdir, files);
  }

  override synthYaml(): string {
    const files = asOneSynth(this, () => this.render());
    return [...files.values()].filter(Boolean).join('---\n');
  }

  private render(): Map<string, string> {
    const bundles = listBundles(this);
    const ungranted = this.#team ? findUngranted(bundles, this.#team) : [];
    // The set removes duplicates. GitOps reports the errors of bundles too, since a plain App would not.
    const errors = new Set([...this.validateAll(), ...findBundleErrors(bundles), ...ungranted]);
    if (errors.size > 0) throw new SynthError([...errors]);
    const files = new Map(
      bundles.map(({ name, charts }) => [`${name}.yaml`, toYamlStream(charts.flatMap(renderChart))]),
    );
    // Finding the field means rendering every object again, so that is done only if the YAML holds a lone surrogate.
    if ([...files.values()].some((yaml) => ESCAPED_SURROGATE.test(yaml))) this.refuseLoneSurrogates();
    return files;
  }

  private refuseLoneSurrogates(): void {
    const errors = listApiObjects(this).flatMap((object) =>
      findLoneSurrogates(renderManifest(object)).map((error) => `[${object.node.path}] ${formatFieldError(error)}`),
    );
    if (errors.length > 0) throw new SynthError(errors);
  }

  private validateAll(): string[] {
    return this.node
      .findAll()
      .flatMap(({ node }) =>
        node.validate().map((error) => (error.startsWith('[') ? error : `[${node.path}] ${error}`)),
      );
  }
}

/**
 * Renders a chart's objects. `Chart.toJson()` validates the whole app again for each chart, so it is called only if a
 * subclass has overridden it.
 */
function renderChart(chart: Chart): unknown[] {
  if (chart.toJson !== Chart.prototype.toJson) return chart.toJson() as unknown[];
  return new DependencyGraph(chart.node)
    .topology()
    .filter((construct): construct is ApiObject => ApiObject.isApiObject(construct) && Chart.of(construct) === chart)
    .map((object): unknown => object.toJson());
}
