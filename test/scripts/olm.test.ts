import { validate } from 'dockerfile-utils';
import { parseControllerSettings } from '../../cli/commands/doctor/context';
import { Platform } from '../../lib';
import { KINDS } from '../../lib/api/v1/kinds';
import { version } from '../../package.json';
import { buildOlmFiles } from '../../scripts/olm/files';
import { buildOlmObjects } from '../support/olm';
import { parseManifests, synthManifests } from '../support/synth';

const release = { postgresql: ['16'], channel: 'stable', provider: 'Example' };
const platform = synthManifests(
  (app) =>
    new Platform(app, 'platform', {
      clusterName: 'site-prod',
      registry: 'registry.example.com/howdah',
      namespace: 'ops',
      imagePullSecrets: ['pull'],
      catalog: { '14.5': 'example.com/pg:14.5' },
      backup: { destination: 's3://site-backups' },
      trustedUsers: ['site-operator'],
      tracing: { endpoint: 'http://site-collector:4318' },
    }),
);
const files = buildOlmFiles(platform, release);
const inBundle = Object.keys(files)
  .filter((name) => name.startsWith('bundle/manifests/'))
  .map((name) => parseManifests(files[name]!));
const csv = inBundle.flat().find(({ kind }) => kind === 'ClusterServiceVersion');
const ofKind = (objects: any[], kind: string): any[] => objects.filter((object) => object.kind === kind);

test('the bundle holds one object in each file, of kinds that OLM takes, in no namespace', () => {
  expect(new Set(inBundle.map((objects) => objects.length))).toEqual(new Set([1]));
  expect(new Set(inBundle.flat().map(({ kind }) => kind))).toEqual(
    new Set(['ClusterServiceVersion', 'CustomResourceDefinition', 'ClusterRole', 'Service', 'PodDisruptionBudget']),
  );
  expect(inBundle.flat().flatMap(({ metadata }) => metadata.namespace ?? [])).toEqual([]);
});

test('with the files beside it, it installs all that Platform does', () => {
  const installed = [...buildOlmObjects(files), ...parseManifests(files['install/guards.yaml']!)];
  const content = (objects: any[]): string[] =>
    objects
      .map(({ kind, metadata, rules, subjects, spec }) =>
        JSON.stringify([kind, metadata.namespace, rules, subjects, kind !== 'Deployment' && spec]),
      )
      .sort();
  expect(content(installed)).toEqual(content(platform));

  const [ours, theirs] = [platform, installed].map((objects) => ofKind(objects, 'Deployment')[0]);
  expect(parseControllerSettings(theirs)).toEqual(parseControllerSettings(ours));
  const rest = ({ spec }: any): unknown =>
    JSON.parse(JSON.stringify(spec), (key, value) =>
      key === 'env' ? value.filter(({ name }: any) => !/^(HOWDAH_PLATFORM|RELATED_IMAGE_.*)$/.test(name)) : value,
    );
  expect(rest(theirs)).toEqual(rest(ours));
});

test("the bundle tells nothing of the cluster, and works with no Subscription's settings in any namespace", () => {
  const published = Object.entries(files).filter(([name]) => !name.startsWith('install/'));
  expect(published.filter(([, content]) => content.includes('site-')).map(([name]) => name)).toEqual([]);
  const [{ spec }] = csv.spec.install.spec.deployments;
  expect(parseControllerSettings({ metadata: { name: 'x', namespace: 'operators' }, spec })).toMatchObject({
    clusterName: 'default',
    namespace: 'operators',
  });
});

test("an old Subscription takes a new bundle's agent", () => {
  const name = 'bundle/manifests/howdah.clusterserviceversion.yaml';
  const upgraded = buildOlmObjects({
    ...files,
    [name]: files[name]!.replaceAll(`controller:${version}`, 'controller:9'),
  });
  expect(parseControllerSettings(ofKind(upgraded, 'Deployment')[0])).toMatchObject({
    clusterName: 'site-prod',
    controllerImage: 'registry.example.com/howdah/controller:9',
  });
});

test("the Subscription overrides only this cluster's own variables", () => {
  const [{ spec }] = ofKind(parseManifests(files['install/subscription.yaml']!), 'Subscription');
  const names = spec.config.env.map(({ name }: any) => name);
  expect(names.filter((name: string) => !name.startsWith('OTEL_'))).toEqual(['HOWDAH_PLATFORM']);
});

test('the CSV owns each CRD, has a valid example of each, and lists the images', () => {
  const crds = ofKind(inBundle.flat(), 'CustomResourceDefinition');
  expect(csv.spec.customresourcedefinitions.owned).toMatchObject(
    crds.map(({ metadata, spec }) => ({ name: metadata.name, kind: spec.names.kind, version: spec.versions[0].name })),
  );
  const examples = JSON.parse(csv.metadata.annotations['alm-examples']);
  for (const kind of KINDS) expect(kind.validate(ofKind(examples, kind.kind)[0])).toEqual([]);
  expect(csv.spec.relatedImages.map(({ image }: any) => image)).toEqual([
    `registry.example.com/howdah/controller:${version}`,
    'example.com/pg:14.5',
    'registry.example.com/howdah/postgresql:16',
  ]);
});

test("the bundle lists the images that the platform's postgresqlImage names", () => {
  const props = {
    clusterName: 'site',
    registry: 'registry.example.com/howdah',
    postgresqlImage: 'postgres:{version}-bookworm',
  };
  const official = buildOlmFiles(
    synthManifests((app) => new Platform(app, 'platform', props)),
    release,
  );
  const serviceVersion = Object.values(official).find((content) => content.includes('kind: ClusterServiceVersion'))!;
  expect(parseManifests(serviceVersion)[0].spec.relatedImages).toContainEqual({
    name: 'postgresql-16',
    image: 'postgres:16-bookworm',
  });
});

test("the Dockerfile's labels are the annotations, and the catalog and the Subscription name that channel", () => {
  const dockerfile = files['bundle.Dockerfile']!;
  const [{ annotations }] = parseManifests(files['bundle/metadata/annotations.yaml']!);
  const labels = [...dockerfile.matchAll(/^LABEL (.*)=(.*)$/gm)].map(([, name, value]) => [name, value]);
  expect(validate(dockerfile)).toEqual([]);
  expect(Object.fromEntries(labels)).toEqual(annotations);
  expect(annotations['operators.operatorframework.io.bundle.channels.v1']).toBe('stable');
  expect(parseManifests(files['catalog/index.yaml']!)[1]).toMatchObject({
    name: 'stable',
    entries: [{ name: csv.metadata.name }],
  });
  expect(ofKind(parseManifests(files['install/subscription.yaml']!), 'Subscription')[0].spec.channel).toBe('stable');
});

test.each<[any[], object, string]>([
  [[], {}, 'Synthesize an app that has a Platform'],
  [platform, { postgresql: ['9.6'] }, '--postgresql "9.6" is not supported'],
  [platform, { channel: 'a,b' }, '--channel "a,b" must be one name'],
  [[...platform, { ...ofKind(platform, 'Service')[0], kind: 'Ingress' }], {}, 'has no place in a bundle'],
])('fault %# is refused', (manifests, options, message) => {
  expect(() => buildOlmFiles(manifests, { ...release, ...options })).toThrow(message);
});
