import { rootCertificates } from 'node:tls';
import { listNamedSecrets } from '../../../../../controller/cluster/features/access';
import { readIssuedIdentity } from '../../../../../controller/cluster/features/access/issuer';
import { NamedObjects } from '../../../../../controller/cluster/features/access/named-objects';
import { readExternalPassword } from '../../../../../controller/cluster/features/access/passwords';
import type { KubeClient } from '../../../../../kube/client';
import type { Secret } from '../../../../../kube/resources';
import type { ClusterSpec } from '../../../../../lib/api/v1/cluster/kind';
import { createExternalCa } from '../../../../support/external-ca';
import { makePlan, stored } from './fixtures';

const LARGE = 'x'.repeat(600_000);
const cluster = { namespace: 'team', name: 'db' };
const roles = (...keys: string[]): Partial<ClusterSpec> => ({
  roles: keys.map((key, n) => ({ name: `role${n}`, passwordSecret: { name: 'mine', key } })),
});

/** Returns a function that gives the cached content of this Secret under a spec. */
function watching(name: string, stringData: Record<string, string>) {
  const metadata = { name, namespace: 'team', uid: 'u', resourceVersion: '1', annotations: { copy: LARGE } };
  const client = {
    list: () => Promise.resolve([]),
    pages: () => [{ resourceVersion: '1', items: [stored({ metadata, stringData })] }],
    watch: (_: unknown, { onOpen }: { onOpen: () => void }) => new Promise(() => onOpen()),
  };
  const named = new NamedObjects(client as unknown as KubeClient, () => undefined);
  return async (spec: Partial<ClusterSpec>): Promise<Secret | undefined> => {
    const limits = listNamedSecrets(makePlan(spec)).get(name)!;
    const read = () => named.readSecret(cluster, name, limits, new AbortController().signal);
    await read();
    await new Promise(setImmediate);
    return read();
  };
}

describe('a Secret with passwords', () => {
  const data = { one: 'first', two: 'é'.repeat(256), long: LARGE, other: LARGE };
  const passwordIn = (secret: Secret | undefined, key: string) =>
    readExternalPassword('db', 'reader', { name: 'mine', key }, secret);

  test('is cached without the keys that no role reads, and a long value is reported as a problem', async () => {
    const held = await watching('mine', data)(roles('one', 'two', 'long'));
    expect(JSON.stringify(held).length).toBeLessThan(2000);
    expect([passwordIn(held, 'one'), passwordIn(held, 'two')]).toEqual([
      { password: data.one },
      { password: data.two },
    ]);
    expect(passwordIn(held, 'long')).toEqual({
      problem: { reason: 'PasswordUnusable', message: expect.stringMatching(/Secret mine, whose long .* 512 bytes/) },
    });
  });

  test('gives the value of a key that the spec names only later', async () => {
    const heldUnder = watching('mine', data);
    expect(Object.keys((await heldUnder(roles('two')))!.data!)).toEqual(['two']);
    expect(passwordIn(await heldUnder(roles('one')), 'one')).toEqual({ password: 'first' });
  });
});

describe("cert-manager's Secret", () => {
  const spec = { networking: { issuerRef: { name: 'company' } } };
  const judge = async (data: Record<string, string>) =>
    readIssuedIdentity(makePlan(spec), await watching('db.server', data)(spec), new Date());
  const issue = async () => (await createExternalCa('Company'))({ names: ['db-rw.team.svc'] });

  test('may hold every public CA beside its own', async () => {
    const issued = await issue();
    const { identity, problem } = await judge({
      ...issued,
      'ca.crt': [...rootCertificates, issued['ca.crt']].join('\n'),
    });
    expect([problem, identity?.trustedCas.length]).toEqual([undefined, rootCertificates.length + 1]);
  });

  test.each(['tls.crt', 'tls.key', 'ca.crt'] as const)('is not used at all when %s is too long', async (key) => {
    const issued = await issue();
    const message = expect.stringContaining(`Secret db.server is not used, since its ${key} is longer than`);
    expect(await judge({ ...issued, [key]: `${issued[key]}\n${LARGE}` })).toEqual({
      problem: { reason: 'CertificateUnusable', message },
    });
  });
});
