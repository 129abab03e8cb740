import { Chart } from 'cdk8s';
import fc from 'fast-check';
import { ApiError } from '../../kube/errors';
import { PlatformApp, PostgreSQLCluster, TenantNamespace } from '../../lib';
import { clusterKind } from '../../lib/api/v1/cluster/kind';
import { tenantKind } from '../../lib/api/v1/tenant/kind';
import { client } from '../support/client';
import { useNamespace } from '../support/namespaces';
import { arbitrarySpecs } from '../support/spec-arbitraries';

const namespace = useNamespace('agreement');
const numRuns = Number(process.env.HOWDAH_PROPERTY_RUNS ?? 500);

const names = fc.oneof(
  { weight: 12, arbitrary: fc.constant('agreement') },
  {
    weight: 1,
    arbitrary: fc.constantFrom('A', '1a', 'a-', 'a.b', 'a_b', ...[52, 53, 63, 64].map((n) => 'a'.repeat(n))),
  },
);

beforeAll(() => jest.spyOn(console, 'warn').mockImplementation(() => {}));

test.each([
  { kind: clusterKind, Construct: PostgreSQLCluster },
  { kind: tenantKind, Construct: TenantNamespace },
])('synth and the API server agree on what is a valid $kind.kind', async ({ kind, Construct }) => {
  let valid = 0;
  const agrees = fc.asyncProperty(names, arbitrarySpecs(kind), async (name, spec) => {
    const construct = new Construct(new Chart(new PlatformApp(), 'team', { namespace }), name, spec as any);
    const faults = construct.node.validate();
    const refusal = await client
      .create<any>(kind, construct.toJson(), { dryRun: true, fieldValidation: 'Strict' })
      .then(
        () => undefined,
        (error: unknown) => {
          if (error instanceof ApiError && [400, 422].includes(error.code)) return error.message;
          throw error;
        },
      );
    expect({ faults, refusal }).toEqual(
      faults.length > 0 ? { faults, refusal: expect.any(String) } : { faults, refusal: undefined },
    );
    if (faults.length === 0) valid++;
  });
  await fc.assert(agrees, { seed: 20260101, numRuns });
  // Agreement means little unless both verdicts are common.
  expect(valid / numRuns).toBeGreaterThan(0.15);
  expect(valid / numRuns).toBeLessThan(0.85);
});
