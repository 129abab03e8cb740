import { checkNewPrimary, checkRestarted } from '../../../cli/cluster/waiting';
import { record } from '../../controller/cluster/fixtures';
import { survey } from '../fixtures';

test.each([
  ['it is the same server', { startedAt: 'before' }, false],
  ['the new server is not ready', { startedAt: 'after', ready: false }, false],
  ["only the pod's annotation is available", null, false],
  ['the new server is ready', { startedAt: 'after' }, true],
])('whether a restart is done when %s', (_, answer, done) => {
  const [before] = survey([{ startedAt: 'before' }]).instances;
  expect('done' in checkRestarted(survey([answer]), before!)).toBe(done);
});

test('a new primary counts once its term is later and the Service routes to it', () => {
  const switched = survey([{ term: 3 }, { term: 3 }], record({ term: 3, primaryTerm: 3, primary: 'db-1/v' }));
  expect(checkNewPrimary(survey([{}, {}]), 2, 'db-1')).toHaveProperty('waiting');
  expect(checkNewPrimary(switched, 2, 'db-1')).toHaveProperty('waiting');
  expect(checkNewPrimary({ ...switched, routedTo: 'db-1' }, 2, 'db-1')).toEqual({ done: 'db-1' });
});
