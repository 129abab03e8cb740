import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ConfigMap, Deployment, Service } from '../../kube/resources';
import { KEPT_ANNOTATION } from '../../lib/api/schema/conversion';
import { cloneRoot, script } from '../../sandbox/clone';
import { run } from '../../sandbox/process/run';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { kubectl, kubectlApply } from '../support/kubectl';
import { uniqueName } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { can, clientAs, createReadyTenant, discardTenants, untilGone } from '../support/tenants';
import {
  bundleWebsiteController,
  fetchWebsitePage,
  OlderWebsites,
  removeWebsiteController,
  untilControllerReady,
  untilPhase,
  Websites,
} from '../support/website';

describeSandboxOnly('Website', () => {
  const namespace = uniqueName('sites');
  const editor = clientAs('erin');
  let outdir: string;

  // A Service follows its pods a moment after they are ready.
  const untilServed = (name: string, html: string) =>
    eventually(async () => expect(await fetchWebsitePage(namespace, name)).toContain(html));

  /** Applies the example under this name, and waits for its page. */
  async function serveExample(name: string): Promise<{ namespace: string; name: string }> {
    const example = fs.readFileSync(path.join(cloneRoot, 'test/examples/website.yaml'), 'utf8');
    await kubectlApply(example.replace('billing', namespace).replace('demo', name), '--as=erin');
    await untilServed(name, '<h1>Bonjour</h1>');
    return { namespace, name };
  }

  /** Gives the name to a stranger's ConfigMap. A Website of that name then gets no pods. */
  async function takeName(name: string): Promise<{ namespace: string; name: string }> {
    await client.create(ConfigMap, { metadata: { namespace, name }, data: { mine: 'yes' } });
    return { namespace, name };
  }

  beforeAll(async () => {
    outdir = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-website-'));
    await Promise.all([
      bundleWebsiteController(path.join(cloneRoot, 'examples/website')),
      run(script('examples/website/main.ts', outdir), { cwd: cloneRoot }),
      createReadyTenant(namespace, { podSecurity: 'restricted', access: [{ role: 'edit', user: 'erin' }] }),
    ]);
    await kubectlApply(fs.readFileSync(path.join(outdir, 'website-controller.yaml'), 'utf8'));
    await untilControllerReady();
  });

  afterAll(async () => {
    await discardTenants(namespace);
    await removeWebsiteController();
    fs.rmSync(outdir, { recursive: true });
  });

  test('serves its message in a tenant', async () => {
    const demo = await serveExample('demo');
    expect((await client.get(Deployment, demo))?.status?.readyReplicas).toBe(2);
    expect(await kubectl(['get', 'ws', 'demo', '-n', namespace])).toMatch(
      /^NAME +REPLICAS +PHASE +AGE\ndemo +2 +Running /,
    );
    expect(await can(editor, 'patch', 'websites.cours.example.org/status', namespace)).toBe(false);
  });

  test.each([
    [Websites, 'a', { message: 'x', replicas: 6 }, 'spec.replicas'],
    [Websites, 'a', {}, 'spec.message: Required value'],
    [Websites, '1.a', { message: 'x' }, 'cannot name a Service'],
    [OlderWebsites, 'a', { text: '' }, 'spec.text'],
  ])('the API server refuses an invalid Website (%#)', async (version, name, spec, message) => {
    await expect(editor.create(version, { metadata: { namespace, name }, spec })).rejects.toThrow(message);
  });

  test('is read and edited through its older version, which keeps the field that it lacks', async () => {
    const edited = await serveExample('edited');
    const older = (await editor.list(OlderWebsites, { namespace })).find(
      ({ metadata }) => metadata.name === edited.name,
    );
    expect(older).toMatchObject({ status: { phase: 'Running' } });
    expect(older!.spec).toEqual({ text: 'Bonjour' });

    const text = `<script>alert("é")</script> & $(HOME) '\${1}'`;
    await editor.replace(OlderWebsites, { ...older!, spec: { text } });
    const current = await editor.get(Websites, edited);
    expect(current?.spec).toEqual({ message: text, replicas: 2 });
    expect(current?.metadata.annotations).toBeUndefined();
    await untilServed(edited.name, `<h1>&#60;script&#62;alert("é")&#60;/script&#62; &#38; $(HOME) '\${1}'</h1>`);
  });

  test('the older version is no way around the current schema', async () => {
    const metadata = await takeName('guarded');
    await editor.create(Websites, { metadata, spec: { message: 'Bonjour', replicas: 2 } });
    await untilPhase(namespace, metadata.name, 'Failed');
    const patch = { metadata: { annotations: { [KEPT_ANNOTATION]: '[[["replicas"],500]]' } } };
    await expect(editor.patch(OlderWebsites, metadata, patch)).rejects.toThrow(
      'spec.replicas = 500: must be from 1 to 5',
    );
  });

  test('server-side applies in the two versions share an object', async () => {
    const metadata = await takeName('shared');
    const [old, recent] = [{ fieldManager: 'old' }, { fieldManager: 'recent' }];
    await editor.apply(OlderWebsites, { metadata, spec: { text: 'one' } }, old);
    await editor.apply(Websites, { metadata, spec: { replicas: 3 } }, recent);
    await editor.apply(OlderWebsites, { metadata, spec: { text: 'two' } }, old);
    expect((await editor.get(Websites, metadata))?.spec).toEqual({ message: 'two', replicas: 3 });
    expect((await editor.apply(Websites, { metadata, spec: {} }, recent)).spec).toEqual({ message: 'two' });
  });

  test("leaves a stranger's ConfigMap alone, and says so", async () => {
    await editor.create(Websites, { metadata: await takeName('taken'), spec: { message: 'Bonjour' } });
    const { status } = await untilPhase(namespace, 'taken', 'Failed');
    expect(status?.conditions).toMatchObject([{ type: 'ReconciliationFailed', reason: 'NameConflict' }]);
    expect((await client.get(ConfigMap, { namespace, name: 'taken' }))?.data).toEqual({ mine: 'yes' });
  });

  test('puts a deleted child back, and takes its children along when it goes', async () => {
    const healed = await serveExample('healed');
    await client.delete(Service, healed);
    await eventually(async () => expect(await client.get(Service, healed)).toBeDefined());
    await editor.delete(Websites, healed);
    for (const child of [ConfigMap, Deployment, Service]) await untilGone(child, healed.name, namespace);
  });
});
