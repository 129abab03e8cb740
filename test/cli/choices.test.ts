import { checkNewPrimary, checkRestarted } from '../../cli/cluster/waiting';
import { chooseInstance } from '../../cli/commands/psql/index';
import { planRestartOrder } from '../../cli/commands/restart/index';
import { record } from '../controller/cluster/fixtures';
import { survey } from './fixtures';

test.each([
  [{}, 'db-0'],
  [{ standby: true }, 'db-2'],
  [{ instance: '3' }, 'db-3'],
])('psql with %j connects to %s', (options, name) => {
  expect(chooseInstance(survey([{}, { lagBytes: 9 }, { lagBytes: 1 }, { ready: false }]), options).name).toBe(name);
});

test('psql says when there is nothing to connect to', () => {
  expect(() => chooseInstance(survey([{}]), { standby: true })).toThrow('no standby that is ready');
  expect(() => chooseInstance(survey([{}], record({ term: 3 })), {})).toThrow('has no primary now');
});

test('a restart takes the primary last, and starts only when it can finish', () => {
  const { standbys, primary } = planRestartOrder(survey([{}, {}, {}], record({ primary: 'db-1/v' })));
  expect([...standbys, primary].map(({ name }) => name)).toEqual(['db-0', 'db-2', 'db-1']);
  expect(() => planRestartOrder(survey([{}, { ready: false }]))).toThrow('db-1 is not ready');
  expect(() => planRestartOrder(survey([{}, null]))).toThrow('db-1 is not ready');
  expect(() => planRestartOrder({ ...survey([{}, {}]), pausedByCommand: true })).toThrow('paused');
});

test.each([
  ['it is the same server', { startedAt: 'before' }, false],
  ['the new one is not ready', { startedAt: 'after', ready: false }, false],
  ['only its annotation is at hand', null, false],
  ['the new one is ready', { startedAt: 'after' }, true],
])('whether a restart is done when %s', (_, answer, done) => {
  const [before] = survey([{ startedAt: 'before' }]).instances;
  expect('done' in checkRestarted(survey([answer]), before!)).toBe(done);
});

test('a new primary counts once its term is later, and the Service leads to it', () => {
  const switched = survey([{ term: 3 }, { term: 3 }], record({ term: 3, primaryTerm: 3, primary: 'db-1/v' }));
  expect(checkNewPrimary(survey([{}, {}]), 2, 'db-1')).toHaveProperty('waiting');
  expect(checkNewPrimary(switched, 2, 'db-1')).toHaveProperty('waiting');
  expect(checkNewPrimary({ ...switched, routedTo: 'db-1' }, 2, 'db-1')).toEqual({ done: 'db-1' });
});
