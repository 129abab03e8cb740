import { X509Certificate } from 'node:crypto';
import { findRootCa } from '../../../../../controller/cluster/features/access/trust';
import { createCa, issueCertificate } from '../../../../../controller/runtime/x509/issue';

const validity = { notBefore: new Date('2020-01-01'), notAfter: new Date('2090-01-01') };
const request = { ...validity, commonName: 'db', dnsNames: ['db.test'], usages: ['serverAuth'] } as const;

async function createCas(count: number, getName: (index: number) => string): Promise<string[]> {
  const made = Array.from({ length: count }, (_, index) => createCa({ OU: 'a', CN: getName(index) }, validity));
  return (await Promise.all(made)).map(({ certificate }) => certificate);
}

afterEach(() => jest.restoreAllMocks());

test('the root is found at the end of a long bundle', async () => {
  const root = await createCa({ OU: 'a', CN: 'root' }, validity);
  const others = [...(await createCas(120, (index) => `other ${index}`)), ...(await createCas(3, () => 'root'))];
  const leaf = await issueCertificate(request, root);
  expect(findRootCa({ ...leaf, trustedCas: [...others, root.certificate] })).toBe(root.certificate);
});

test('a Secret full of certificates with the same name has no root, and costs only 100 signature checks', async () => {
  const chain = await createCas(20, () => 'same');
  const bundle = await createCas(20, () => 'same');
  const verify = jest.spyOn(X509Certificate.prototype, 'verify');
  expect(findRootCa({ certificate: chain.join(''), key: '', trustedCas: bundle })).toBeUndefined();
  expect(verify).toHaveBeenCalledTimes(100);
});
