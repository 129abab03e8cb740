import { Chart } from 'cdk8s';
import { PostgreSQLCluster } from '../../lib';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { kubectl } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { appClasses, exampleManifests, smallDatabase, synthFiles, trickyStrings } from '../support/synth';
import { buildClusterManifest, Databases, Tenants } from '../support/tenants';

const namespace = useNamespace('schema');
const dryRun = { dryRun: true, fieldValidation: 'Strict' } as const;

test.each(exampleManifests())('the example $metadata.name is accepted, and stored as it is', async (manifest) => {
  // Under another name or namespace, since the cluster may or may not hold the example teams.
  const stored =
    manifest.kind === Tenants.kind
      ? await client.create(Tenants, { ...manifest, metadata: { name: `${namespace}-tenant` } }, dryRun)
      : await client.create(Databases, { ...manifest, metadata: { ...manifest.metadata, namespace } }, dryRun);
  expect(stored.spec).toEqual(manifest.spec);
});

test.each<[object, RegExp]>([
  [{ instances: 0 }, /spec\.instances: .*must be from 1 to 20\. Use 1 for a lone primary/],
  [{ instances: 21 }, /spec\.instances: .*must be from 1 to 20\. Use 1 for a lone primary/],
  [{ networking: { port: 80 } }, /spec\.networking\.port: .*must be from 1024 to 65535\..*use a port such as 5432/],
  [{ version: '99' }, /spec\.version: .*is not a supported PostgreSQL version\. Use a major from "12" to "18"/],
  [
    { parameters: { work_mem: '8MB', Archive_Command: 'true' } },
    /spec\.parameters: .*Archive_Command would run a command/,
  ],
  [
    { resources: { requests: { cpu: 2 }, limits: { cpu: '1500m' } } },
    /spec\.resources\.requests\.cpu: .*must not exceed limits\.cpu/,
  ],
])('the API server refuses %j, and says the fix', async (spec, message) => {
  await expect(client.create(Databases, buildClusterManifest(namespace, 'db', spec), dryRun)).rejects.toThrow(message);
});

test('a name may have 52 characters and no more', async () => {
  await client.create(Databases, buildClusterManifest(namespace, 'a'.repeat(52)), dryRun);
  await expect(client.create(Databases, buildClusterManifest(namespace, 'a'.repeat(53)), dryRun)).rejects.toThrow(
    /metadata\.name: .*must be at most 52 characters.*Choose a shorter name/,
  );
});

test.each(appClasses)('strings written by %s are still those strings in the API server', async (_, Class) => {
  const props = { ...smallDatabase, podMetadata: { annotations: trickyStrings } };
  const [yaml] = Object.values(
    synthFiles((app) => new PostgreSQLCluster(new Chart(app, 'a', { namespace }), 'db', props), Class),
  );
  const stored = JSON.parse(await kubectl(['create', '--dry-run=server', '-o', 'json', '-f', '-'], yaml));
  expect(stored.spec.podMetadata.annotations).toEqual(trickyStrings);
});

test('kubectl explains a field with its default', async () => {
  const text = await kubectl(['explain', 'pgc.spec.highAvailability.maxLag']);
  expect(text.replace(/\s+/g, ' ')).toContain('may lose. Default: 100MB.');
});

describe('changes', () => {
  const change = (name: string, spec: object, options = {}) =>
    client.patch(Databases, { namespace, name }, { spec }, { ...dryRun, ...options });

  test('a cluster that never ran may take a smaller size and a lower version', async () => {
    const storage = { size: '100Ti', storageClass: 'no-such-class' };
    await client.create(Databases, buildClusterManifest(namespace, 'slip', { version: '17', storage }));
    await eventually(async () =>
      expect((await client.get(Databases, { namespace, name: 'slip' }))?.status).toBeDefined(),
    );
    const changed = await change('slip', { version: '16', storage: { size: '1Gi' } });
    expect(changed.spec).toMatchObject({ version: '16', storage: { size: '1Gi' } });
  });

  describe('of a running cluster', () => {
    beforeAll(async () => {
      await client.create(Databases, buildClusterManifest(namespace, 'running', { storage: { size: '2Gi' } }));
      await eventually(
        async () => {
          const cluster = await client.get(Databases, { namespace, name: 'running' });
          expect(cluster?.status).toMatchObject({ phase: 'Running', storageSize: '2Gi', version: expect.any(String) });
        },
        { timeoutMs: 120_000 },
      );
    });

    test('a smaller size is refused, while the same one in another unit is not', async () => {
      await expect(change('running', { storage: { size: '2047Mi' } })).rejects.toThrow(
        /spec\.storage\.size: .*volumes cannot shrink from 2Gi to 2047Mi\. Use 2Gi or more/,
      );
      await expect(change('running', { storage: { size: '2048Mi' } })).resolves.toBeDefined();
    });

    test('a lower major version is refused, while another minor is not', async () => {
      await expect(change('running', { version: '14' })).rejects.toThrow(
        /spec\.version: .*cannot go down from 16\S* to 14, .* Keep the major that runs/,
      );
      await expect(change('running', { version: '16.1' })).resolves.toBeDefined();
    });

    test('a size and a version that were never reached can be reverted', async () => {
      const applied = { dryRun: false };
      await change('running', { paused: true, version: '17', storage: { size: '2Ti' } }, applied);
      const reverted = await change('running', { version: '16', storage: { size: '2Gi' } }, applied);
      expect(reverted.spec).toMatchObject({ version: '16', storage: { size: '2Gi' } });
    });
  });
});
