import fc from 'fast-check';
import { ApiError } from '../../kube/errors';
import { Policy, type PolicyProps, policyRules } from '../../lib';
import { type Cluster, clusterKind, type ClusterSpec } from '../../lib/api/v1/cluster/kind';
import { findPolicyViolations } from '../../lib/checks/policy';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { kubectl, kubectlApply } from '../support/kubectl';
import { uniqueName, useNamespace } from '../support/namespaces';
import { arbitrarySpecs } from '../support/spec-arbitraries';
import { synthManifests } from '../support/synth';
import { buildClusterManifest, Databases, untilGone } from '../support/tenants';

const prefix = uniqueName('policy');
const [production, warned, free] = [
  useNamespace(`${prefix}-prod`),
  useNamespace(`${prefix}-warned`),
  useNamespace(`${prefix}-preprod`),
];

const rules = [policyRules.minInstances(3), policyRules.backups()];
const builtIn = {
  instances: policyRules.minInstances(2),
  version: policyRules.minVersion(15),
  backups: policyRules.backups(),
  retention: policyRules.minRetention('5w'),
  synchronous: policyRules.synchronousReplication(),
  tls: policyRules.tls(),
  encryption: policyRules.encryption(),
  retain: policyRules.retainData(),
};
/** Each rule has its own namespace, because a refusal names only the first rule that is broken. */
const namespaceByRule = Object.fromEntries(
  Object.keys(builtIn).map((name) => [name, useNamespace(`${prefix}-${name}`)]),
);
const policies: Record<string, PolicyProps> = {
  production: { namespaces: [`${prefix}-prod-*`], rules },
  warned: { namespaces: [warned], rules, severity: 'warning' },
  ...Object.fromEntries(
    Object.entries(builtIn).map(([name, rule]) => [name, { namespaces: [namespaceByRule[name]!], rules: [rule] }]),
  ),
};
const manifests = synthManifests((app) => {
  for (const [name, props] of Object.entries(policies)) {
    new Policy(app, `${prefix}-${name}`, { ...props, admission: true });
  }
});

const formatList = (items: object[]): string => JSON.stringify({ apiVersion: 'v1', kind: 'List', items });
const tryCreate = (cluster: Cluster, ...args: string[]): Promise<string> =>
  kubectl(['create', '--dry-run=server', '-f', '-', ...args], JSON.stringify(cluster));
const old = { name: 'old', namespace: production };

async function isAdmitted(cluster: Cluster, namespace: string): Promise<boolean> {
  try {
    await client.create(Databases, { ...cluster, metadata: { name: 'db', namespace } }, { dryRun: true });
    return true;
  } catch (error) {
    // An expression that fails to evaluate refuses too, but with another message.
    if (error instanceof ApiError && error.message.includes('by the policy')) return false;
    throw error;
  }
}

beforeAll(async () => {
  // This database has a finalizer, and no pods.
  await client.create(
    Databases,
    buildClusterManifest(production, old.name, { hibernated: true, deletionPolicy: 'Delete' }),
  );
  await kubectlApply(manifests);
  const worst = buildClusterManifest(warned, 'db', {
    version: '14',
    networking: { ssl: false },
    deletionPolicy: 'Delete',
  });
  const brief = buildClusterManifest(warned, 'db', { backup: { retention: '1d' } });
  // The API server takes a moment to load each.
  for (const namespace of [production, ...Object.values(namespaceByRule)]) {
    await eventually(async () =>
      expect(await isAdmitted(namespace === namespaceByRule.retention ? brief : worst, namespace)).toBe(false),
    );
  }
  await eventually(() => expect(tryCreate(worst, '--warnings-as-errors')).rejects.toThrow('by the policy'));
});
afterAll(() => kubectl(['delete', '--ignore-not-found', '-f', '-'], formatList(manifests)));

test("kubectl cannot get around a policy, also with an administrator's rights", async () => {
  await expect(tryCreate(buildClusterManifest(production, 'db', { backup: {} }))).rejects.toThrow(
    `spec.instances: must be at least 3, by the policy ${prefix}-production. Raise it.`,
  );
  await expect(tryCreate(buildClusterManifest(production, 'db', { instances: 3 }))).rejects.toThrow(
    'spec.backup: must be enabled',
  );
  expect(await tryCreate(buildClusterManifest(production, 'db', { instances: 3, backup: {} }))).toContain('created');
});

test('other namespaces are free, and a warning stops nothing', async () => {
  expect(await tryCreate(buildClusterManifest(free, 'db'), '--warnings-as-errors')).toContain('created');
  expect(await tryCreate(buildClusterManifest(warned, 'db'))).toContain('created');
});

test('synth and the API server agree on each built-in rule', async () => {
  const edges: Partial<ClusterSpec>[] = [
    ...['34d', '35d', '4w', '5w', undefined].map((retention) => ({ backup: { retention } })),
    { backup: { enabled: false, retention: '1d' } },
    ...['14.10', '15', '15.1'].map((version) => ({ version })),
    ...[1, 2, 3].map((instances) => ({ instances })),
    { instances: 2, highAvailability: { synchronousReplication: true } },
    { instances: 3, highAvailability: { synchronousReplication: false } },
    ...[{}, { enabled: true }].map((encryption) => ({ security: { encryption } })),
    ...[{}, { ssl: false }].map((networking) => ({ networking })),
    { deletionPolicy: 'Delete' },
  ];
  const generated = fc.sample(arbitrarySpecs(clusterKind), { seed: 1, numRuns: 40 });
  const clusters = [...edges, ...generated]
    .map((spec) => buildClusterManifest(free, 'db', spec))
    .filter((cluster) => clusterKind.validate(cluster).length === 0);
  for (const [name, rule] of Object.entries(builtIn)) {
    const complies = clusters.map(
      (manifest) => findPolicyViolations({ name, rules: [rule] }, [{ source: '', manifest }]).length === 0,
    );
    const admitted = await Promise.all(clusters.map((cluster) => isAdmitted(cluster, namespaceByRule[name]!)));
    expect([name, clusters.filter((_, index) => complies[index] !== admitted[index])]).toEqual([name, []]);
    expect([name, new Set(admitted).size]).toEqual([name, 2]);
  }
});

test('a database that is older than the policy is kept up and can be deleted, but changes only to comply', async () => {
  await client.patch(Databases, old, { metadata: { labels: { team: 'billing' } } });
  const change = (spec: object): Promise<unknown> => client.patch(Databases, old, { spec }, { dryRun: true });
  await expect(change({ storage: { size: '2Gi' } })).rejects.toThrow('must be at least 3');
  await change({ instances: 3, backup: {} });
  await eventually(async () => expect((await client.get(Databases, old))?.metadata.finalizers).toHaveLength(1));
  await client.delete(Databases, old);
  await untilGone(Databases, old.name, production);
});
