import path from 'node:path';
import { ApiObject, App, type AppProps, Chart, DependencyGraph, type IResolver, type Lazy } from 'cdk8s';
import { z } from 'zod';
import { dnsLabel } from '../api/schema/fields';
import { describeFault, findFaults } from '../api/schema/validation';
import { findUngranted, type TeamGrant } from '../gitops/placement';
import { teamGrantSchema } from '../gitops/props';
import { apiObjectsIn, manifestOf } from '../synth/api-objects';
import { checkWholeApp } from '../synth/app-checks';
import { ESCAPED_SURROGATE, findBrokenText } from '../synth/broken-text';
import { bundlesOf, findBundleFaults } from '../synth/bundles';
import { mark } from '../synth/marks';
import { asOneSynth } from '../synth/once';
import { writeOutput } from '../synth/output';
import { SynthError } from '../synth/synth-error';
import { YamlWriter } from '../synth/yaml-writer';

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

/** cdk8s' own resolver goes by `instanceof`, and so misses the lazy values of another copy of cdk8s. */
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
    const faults = findFaults(propsSchema, { ...props, resolvers: undefined });
    if (faults.length > 0) throw new SynthError(faults.map((fault) => `[PlatformApp] ${describeFault(fault)}`));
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
    const bundles = bundlesOf(this);
    const ungranted = this.#team ? findUngranted(bundles, this.#team) : [];
    // A set, since GitOps reports the same faults for the sake of a plain App.
    const faults = new Set([...this.validateAll(), ...findBundleFaults(bundles), ...ungranted]);
    if (faults.size > 0) throw new SynthError([...faults]);
    const writer = new YamlWriter();
    const files = new Map(
      bundles.map(({ name, charts }) => [`${name}.yaml`, writer.write(charts.flatMap(manifestsOf))]),
    );
    // Rendering each object once more is left for the rare app that needs it.
    if ([...files.values()].some((yaml) => ESCAPED_SURROGATE.test(yaml))) this.refuseBrokenText();
    return files;
  }

  private refuseBrokenText(): void {
    const faults = apiObjectsIn(this).flatMap((object) =>
      findBrokenText(manifestOf(object)).map((fault) => `[${object.node.path}] ${describeFault(fault)}`),
    );
    if (faults.length > 0) throw new SynthError(faults);
  }

  private validateAll(): string[] {
    return this.node
      .findAll()
      .flatMap(({ node }) =>
        node.validate().map((fault) => (fault.startsWith('[') ? fault : `[${node.path}] ${fault}`)),
      );
  }
}

/** `Chart.toJson()` validates the whole app again for each chart, so it is called only where it was overridden. */
function manifestsOf(chart: Chart): unknown[] {
  if (chart.toJson !== Chart.prototype.toJson) return chart.toJson() as unknown[];
  return new DependencyGraph(chart.node)
    .topology()
    .filter((construct): construct is ApiObject => ApiObject.isApiObject(construct) && Chart.of(construct) === chart)
    .map((object): unknown => object.toJson());
}
