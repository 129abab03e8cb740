import { chooseInstance } from '../../../cli/commands/psql/index';
import { record } from '../../controller/cluster/fixtures';
import { survey } from '../fixtures';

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
