import { Tally } from '../../scripts/test-tally';

const report = { numPassedTests: 3, numFailedTests: 0, numPendingTests: 0, numRuntimeErrorTestSuites: 0 };

test.each([
  ['a clean run', 0, report, '3 passed, 0 failed'],
  [
    'failed and skipped tests',
    1,
    { ...report, numFailedTests: 2, numPendingTests: 1 },
    '3 passed, 2 failed, 1 skipped',
  ],
  ['a suite that does not load', 1, { ...report, numRuntimeErrorTestSuites: 1 }, '3 passed, 1 failed'],
  ['a failure outside any test', 1, report, '3 passed, 1 failed'],
  ['a run that ends without a report', 0, undefined, '0 passed, 1 failed'],
])('counts %s', (_, status, run, line) => {
  const tally = new Tally();
  tally.add(status, run);
  expect(tally.toString()).toBe(line);
});
