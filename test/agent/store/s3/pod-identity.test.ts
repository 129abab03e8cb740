import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { z } from 'zod';
import { PodIdentity } from '../../../../agent/store/s3/pod-identity';
import { getStoreAuth, resolveStore, storeSchema } from '../../../../lib/api/wire/store';
import { eventually } from '../../../support/eventually';
import { PodIdentityAgent } from '../../../support/pod-identity-agent';

let folder: string, agent: PodIdentityAgent, identity: PodIdentity;
let env: Awaited<ReturnType<PodIdentityAgent['start']>>;

beforeEach(async () => {
  folder = mkdtempSync(path.join(tmpdir(), 'howdah-identity-'));
  agent = new PodIdentityAgent();
  env = await agent.start(folder);
  agent.give('id', 'secret', 'session');
  // With an interval of 0, every call renews the keys.
  identity = new PodIdentity(env, 0);
});

afterEach(() => {
  identity.stop();
  agent.stop();
  rmSync(folder, { recursive: true, maxRetries: 3 });
});

const keysIn = (keys: string): string => readFileSync(path.join(keys, 'keys.conf'), 'utf8');

test("the keys are fetched with the pod's token, and written for each repository", async () => {
  identity = new PodIdentity(env);
  await Promise.all([identity.ensureKeys(), identity.ensureKeys()]);
  await identity.ensureKeys();
  expect(agent.tokens).toEqual(['first-token']);
  const lines = (repo: string) => [`${repo}-s3-key=id`, `${repo}-s3-key-secret=secret`, `${repo}-s3-token=session`];
  expect(keysIn(identity.prepareKeysFolder(folder, 2)).split('\n')).toEqual([
    '[global]',
    ...lines('repo1'),
    ...lines('repo2'),
    '',
  ]);
});

test('key files that are in use get new keys in the background, fetched with the current token', async () => {
  await identity.ensureKeys();
  const keys = identity.prepareKeysFolder(folder, 1);
  writeFileSync(env.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE, 'second-token\n');
  agent.give('later', 'secret', 'session');
  await eventually(async () =>
    expect([keysIn(keys), agent.tokens.at(-1)]).toEqual([expect.stringContaining('=later'), 'second-token']),
  );
});

test("valid keys stay in use when the node's Pod Identity Agent fails", async () => {
  await identity.ensureKeys();
  agent.status = 500;
  await identity.ensureKeys();
  expect(agent.tokens).toHaveLength(2);
  expect(keysIn(identity.prepareKeysFolder(folder, 1))).toContain('repo1-s3-key=id');
});

test("expired keys are not used when the node's Pod Identity Agent fails", async () => {
  agent.give('id', 'secret', 'session', '2001-01-01T00:00:00Z');
  await identity.ensureKeys();
  agent.status = 500;
  await expect(identity.ensureKeys()).rejects.toMatchObject({ reason: 'IdentityRefused' });
});

test.each<[string, () => void, string, RegExp]>([
  ['a pod with no association', () => (identity = new PodIdentity({})), 'IdentityMissing', /association/],
  ['a missing token', () => rmSync(env.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE), 'IdentityMissing', /no token/],
  ['an agent that is down', () => agent.stop(), 'IdentityUnreachable', /network policies/],
  ['a refusal', () => (agent.status = 400), 'IdentityRefused', /HTTP 400/],
  ['an empty answer', () => (agent.body = undefined), 'CredentialsMalformed', /other than keys/],
  ['a key of two lines', () => agent.give('id\nrepo1-path=/x', 's', 't'), 'CredentialsMalformed', /other than keys/],
])('%s is reported with its reason', async (_, arrange, reason, message) => {
  arrange();
  await expect(identity.ensureKeys()).rejects.toMatchObject({ reason, message: expect.stringMatching(message) });
});

test('an older agent that does not know Pod Identity can still read the store in its configuration', () => {
  const given = { destination: 's3://bucket', auth: 'PodIdentity' } as const;
  const store = resolveStore(given, { clusterName: 'test' }, { namespace: 'billing', name: 'db' });
  expect(getStoreAuth(storeSchema.parse(store))).toBe('PodIdentity');
  expect(z.object({ auth: z.enum(['Secret', 'WebIdentity']) }).safeParse(store).success).toBe(true);
});
