import { planRestartOrder } from '../../../cli/commands/restart/index';
import { record } from '../../controller/cluster/fixtures';
import { survey } from '../fixtures';

test('a restart takes the primary last, and starts only when every instance is ready and the cluster is not paused', () => {
  const { standbys, primary } = planRestartOrder(survey([{}, {}, {}], record({ primary: 'db-1/v' })));
  expect([...standbys, primary].map(({ name }) => name)).toEqual(['db-0', 'db-2', 'db-1']);
  expect(() => planRestartOrder(survey([{}, { ready: false }]))).toThrow('db-1 is not ready');
  expect(() => planRestartOrder(survey([{}, null]))).toThrow('db-1 is not ready');
  expect(() => planRestartOrder({ ...survey([{}, {}]), pausedByCommand: true })).toThrow('paused');
});
