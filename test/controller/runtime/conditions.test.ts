import { nextConditions, reconciliationFailed } from '../../../controller/runtime/conditions';

const THEN = '2026-01-01T00:00:00Z';
const NOW = '2026-02-02T00:00:00Z';
const previous = [{ type: 'Ready', status: 'True', lastTransitionTime: THEN }];

test.each([
  ['Ready', true, 'True', THEN],
  ['Ready', false, 'False', NOW],
  ['Ready', 'Unknown', 'Unknown', NOW],
  ['Progressing', true, 'True', NOW],
] as const)('the next condition when %s is observed as %s', (type, given, status, lastTransitionTime) => {
  expect(nextConditions(previous, [{ type, status: given, reason: 'New', message: 'new' }], 7, new Date(NOW))).toEqual([
    { type, status, reason: 'New', message: 'new', lastTransitionTime, observedGeneration: 7 },
  ]);
});

test('ReconciliationFailed names every failing concern', () => {
  expect(reconciliationFailed([]).status).toBe(false);
  const failures = [
    { concern: 'services', reason: 'NameConflict', message: 'Taken.' },
    { concern: 'storage', reason: 'Forbidden', message: 'Over quota.' },
  ];
  expect(reconciliationFailed(failures)).toMatchObject({
    status: true,
    reason: 'NameConflict',
    message: 'services: Taken.\nstorage: Over quota.',
  });
});
