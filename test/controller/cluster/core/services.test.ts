import fc from 'fast-check';
import { findRouteRepair, withoutRoute } from '../../../../controller/cluster/core/services';
import { POD_NAME_LABEL } from '../../../../lib/api/wire/instance';
import { buildInitialRecord, type ClusterRecord } from '../../../../lib/api/wire/record';
import { record, service } from '../fixtures';

test.each<[string, string | undefined, string | undefined, ClusterRecord | undefined, [string, number] | undefined]>([
  ['is right', 'db-0', '2', record(), undefined],
  ['is right, during an election', 'db-0', '2', record({ term: 3 }), undefined],
  ['is new, before any primary', undefined, undefined, buildInitialRecord(), ['none', 0]],
  ['is new, with a primary', undefined, undefined, record(), ['db-0', 2]],
  ['is new, with the record lost', undefined, undefined, undefined, ['none', 0]],
  ['was pointed elsewhere', 'db-1', '2', record(), ['db-0', 2]],
  ['is of an earlier term', 'db-1', '1', record(), ['db-0', 2]],
  ['is of a later term than the record that we have', 'db-1', '3', record(), undefined],
  ['has a damaged term', 'db-0', 'x', record(), ['db-0', 2]],
  ['leads somewhere while the record is lost', 'db-1', '3', undefined, undefined],
])('the repair of a Service that %s', (_, selected, term, known, expected) => {
  const route = findRouteRepair('db', service(selected, term), known);
  expect(route && [route.selector[POD_NAME_LABEL], route.term]).toEqual(expected);
});

test.each<[string, string, string, boolean, string | undefined]>([
  ['is left empty by a primary that is opening', 'none', '2', false, undefined],
  ['is empty although the primary serves', 'none', '2', true, 'db-0'],
  ['was made anew while the primary is not ready', 'none', '0', false, 'db-0'],
  ['was pointed elsewhere while the primary is not ready', 'db-1', '2', false, 'db-0'],
])('the repair of a Service that %s', (_, selected, term, ready, expected) => {
  expect(findRouteRepair('db', service(selected, term), record(), ready)?.selector[POD_NAME_LABEL]).toBe(expected);
});

test('a repair of the route never lowers the term, and is needed only once', () => {
  const term = fc.nat(5);
  const pod = fc.constantFrom('db-0', 'db-1');
  const known = fc.option(
    fc.tuple(term, pod).map(([primaryTerm, name]) => record({ primaryTerm, primary: `${name}/v` })),
    { nil: undefined },
  );
  const property = fc.property(fc.option(pod, { nil: undefined }), term, known, (selected, before, given) => {
    const route = findRouteRepair('db', service(selected, String(before)), given);
    fc.pre(route !== undefined);
    expect(route.term).toBeGreaterThanOrEqual(before);
    expect(findRouteRepair('db', service(route.selector[POD_NAME_LABEL], String(route.term)), given)).toBeUndefined();
  });
  fc.assert(property, { seed: 1 });
});

test("a new cluster's Service selects no pod as it is created, and needs no second write", () => {
  const created = withoutRoute('db', { metadata: { name: 'db-rw' } });
  expect(created.spec?.selector?.[POD_NAME_LABEL]).toBe('none');
  expect(findRouteRepair('db', created, buildInitialRecord())).toBeUndefined();
});
