import { compact } from '../../../controller/runtime/cache';

function keptFields(field: string) {
  const managedFields = [{ manager: 'us', fieldsV1: { [`f:${field}`]: {} } }];
  return compact({ metadata: { name: 'any', managedFields } }).metadata.managedFields[0]!.fieldsV1;
}

test('managed fields that are in use stay shared, and the rest are evicted by newer ones', () => {
  const used = keptFields('used');
  const unused = keptFields('unused');
  for (let index = 0; index < 500; index++) {
    keptFields(`other${index}`);
    expect(keptFields('used')).toBe(used);
  }
  expect(keptFields('unused')).not.toBe(unused);
});
