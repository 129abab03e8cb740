import { X509Certificate } from 'node:crypto';
import { ExtendedKeyUsage } from '@peculiar/x509';
import { parseCredentials } from '../../../../../agent/runtime/credentials';
import { ensureCa, type KeyPair } from '../../../../../controller/cluster/features/access/certificates';
import {
  advanceIdentities,
  type Identities,
  type Signers,
} from '../../../../../controller/cluster/features/access/identities';
import { buildInstanceSecret, readIdentities } from '../../../../../controller/cluster/features/access/instance-secret';
import { readIssuedIdentity } from '../../../../../controller/cluster/features/access/issuer';
import { findRootCa, type Identity, type TrustProgress } from '../../../../../controller/cluster/features/access/trust';
import { createExternalCa, type Issued } from '../../../../support/external-ca';
import { DAY_MS, makePlan, stored } from './fixtures';

const START = Date.now();
const names = ['db-rw.team.svc'];
const storedLogins = { format: 1 as const, roles: [{ role: 'app', next: { name: 'app', password: 'p', id: 'i' } }] };
const at = (days: number): Date => new Date(START + days * DAY_MS);
const verifies = (holder: Identity, shown: Identity): boolean =>
  findRootCa({ ...shown, trustedCas: holder.trustedCas }) !== undefined;
const supplied = (stringData: Partial<Issued>) => readIssuedIdentity(makePlan(), stored({ stringData }), at(0));

let ca: KeyPair, first: Identities, issued: Identity;
let issue: Awaited<ReturnType<typeof createExternalCa>>;

/**
 * Advances the identities by one step, passing them through the Secret as happens between two runs. It also checks that
 * the certificates from before and after the step trust each other.
 */
async function step(from: Identities, days: number, given: Partial<Signers> & Partial<TrustProgress> = {}) {
  const plan = makePlan('issued' in given ? { networking: { issuerRef: { name: 'company' } } } : {});
  const secret = stored(buildInstanceSecret(plan, { ...from, storedLogins }));
  expect(parseCredentials(secret).server.cert).toBe(from.server.certificate);
  const pace = { now: at(days), confirmed: true, published: true, overlapMs: DAY_MS, ...given };
  const to = await advanceIdentities(plan, readIdentities(secret, at(days)), { ca, issued: undefined, ...given }, pace);
  for (const part of ['peer', 'server'] as const) {
    expect([part, verifies(from[part], to[part]), verifies(to[part], from[part])]).toEqual([part, true, true]);
  }
  return to;
}

beforeAll(async () => {
  ca = await ensureCa(makePlan(), {}, at(0));
  const pace = { now: at(0), confirmed: false, published: true, overlapMs: DAY_MS };
  first = await advanceIdentities(makePlan(), {}, { ca, issued: undefined }, pace);
  issue = await createExternalCa('Company');
  issued = (await supplied(await issue({ names }))).identity!;
});

test("the server's certificate cannot be used to log in as a client", () => {
  const { subject, keyUsage } = new X509Certificate(first.server.certificate);
  expect([subject, keyUsage]).toEqual(['CN=howdah-server', [ExtendedKeyUsage.serverAuth]]);
});

test('certificates are kept while they are valid, and are renewed in one step', async () => {
  expect(await step(first, 200)).toEqual(first);
  const renewed = await step(first, 250, { confirmed: false });
  expect([renewed.peer.key, renewed.server.key]).not.toContain(first.peer.key);
  expect(renewed.server).toMatchObject({
    key: expect.not.stringContaining(first.server.key),
    trustedCas: [ca.certificate],
  });
});

test('a new CA is first trusted and then used, and the old CA is removed last', async () => {
  const other = { ca: await ensureCa(makePlan(), {}, at(0)) };
  const announced = await step(await step(first, 1, other), 1, { ...other, confirmed: false });
  expect(announced).toMatchObject({
    server: { key: first.server.key },
    peer: { key: first.peer.key },
    switchAt: +at(2),
  });
  expect(await step(announced, 9, { ...other, confirmed: false })).toMatchObject({
    server: announced.server,
    peer: { key: first.peer.key },
  });

  const peersMoved = await step(announced, 1.5, other);
  expect([verifies(first.peer, peersMoved.peer), verifies(first.server, peersMoved.server)]).toEqual([false, true]);
  const moved = await step(peersMoved, 2, other);
  expect([verifies(first.server, moved.server), moved.switchAt]).toEqual([false, undefined]);
  expect((await step(moved, 2.9, other)).server.trustedCas).toHaveLength(2);
  const { peer, server } = await step(moved, 3, other);
  expect([...peer.trustedCas, ...server.trustedCas]).toEqual([other.ca.certificate, other.ca.certificate]);
});

test('the overlap starts only once clients can read the new CA', async () => {
  const other = { ca: await ensureCa(makePlan(), {}, at(0)) };
  const unpublished = await step(await step(first, 1, other), 5, { ...other, published: false });
  const published = await step(unpublished, 9, other);
  expect([published.server.key, published.switchAt]).toEqual([first.server.key, +at(10)]);
});

test('an older agent that does not read the stored logins is given the password that clients have', () => {
  const current = { name: 'app', password: 'published', id: 'c', since: at(0).toISOString() };
  const changing = { ...storedLogins, roles: [{ ...storedLogins.roles[0]!, current }] };
  const secret = stored(buildInstanceSecret(makePlan(), { ...first, storedLogins: changing }));
  expect(parseCredentials(secret).appPassword).toBe('published');
});

test('the overlap is cut short before a certificate would expire', async () => {
  const other = { ca: await ensureCa(makePlan(), {}, at(0)) };
  const moved = await step(await step(first, 364.9, other), 364.97, other);
  expect(moved.server.key).not.toBe(first.server.key);
});

test('an issuer is added and removed by the same steps, and peers never trust it', async () => {
  const states = [first];
  for (const days of [1, 1, 2, 3]) states.push(await step(states.at(-1)!, days, { issued }));
  expect(states[4]!.server).toEqual(issued);
  expect(await step(states[4]!, 4, { issued: undefined })).toEqual(states[4]);
  for (const days of [5, 5, 6, 7]) states.push(await step(states.at(-1)!, days));
  expect(states.map(({ server }) => Number(server.key === issued.key))).toEqual([0, 0, 0, 1, 1, 1, 1, 0, 0]);
  for (const { peer } of states) expect(peer).toEqual(first.peer);
});

test.each<[string, () => Promise<Partial<Issued>>, string]>([
  ['nothing yet', () => Promise.resolve({}), 'Waiting for cert-manager'],
  ['no ca.crt', async () => ({ ...(await issue({ names })), 'ca.crt': '' }), 'lacks the root'],
  [
    'a damaged ca.crt',
    async () => ({ ...(await issue({ names })), 'ca.crt': ca.certificate.replace(/\n.{9}/, '\n') }),
    'lacks the root',
  ],
  [
    'the key of another certificate',
    async () => ({ ...(await issue({ names })), 'tls.key': ca.key }),
    'its key is another',
  ],
  ['an expired certificate', () => issue({ names, now: at(-91) }), 'expired'],
  ['other names', () => issue({ names: ['other-rw.team.svc'] }), 'db-rw.team.svc'],
  ['a certificate for clients only', () => issue({ names, usages: [ExtendedKeyUsage.clientAuth] }), 'purpose'],
])("an issuer's Secret with %s is not served", async (_, make, why) => {
  expect(await supplied(await make())).toEqual({
    problem: { reason: expect.any(String), message: expect.stringContaining(why) },
  });
});
