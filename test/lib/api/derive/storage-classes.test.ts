import { findDefaultStorageClasses } from '../../../../lib/api/derive/storage-classes';

const storageClass = (name: string, isDefault: string, year: number) => ({
  provisioner: 'example.org/disk',
  metadata: {
    name,
    creationTimestamp: `${year}-01-01T00:00:00Z`,
    annotations: { 'storageclass.kubernetes.io/is-default-class': isDefault },
  },
});

test.each([
  [[storageClass('a', 'false', 2020)], []],
  [
    [storageClass('a', 'true', 2020), storageClass('b', 'true', 2021), storageClass('c', 'false', 2022)],
    ['b', 'a'],
  ],
  [
    [storageClass('b', 'true', 2020), storageClass('a', 'true', 2020)],
    ['a', 'b'],
  ],
])('the default storage classes, in order (%#)', (classes, expected) => {
  expect(findDefaultStorageClasses(classes)).toEqual(expected);
});
