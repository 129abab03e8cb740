import { readdirSync } from 'node:fs';
import path from 'node:path';
import { AgentInstance, QUICKLY } from '../../../support/agent-instance';
import { eventually } from '../../../support/eventually';

const FILL = `insert into cache select n, repeat(md5(n::text), 1 + n % 2 * 5000) from generate_series(1, 200) n`;
const BY_INDEX = 'set enable_seqscan = off; select count(md5(value))::int from cache where key > 0';

export function describeUnloggedTables(major: number): void {
  describe(`an unlogged table on PostgreSQL ${major}`, () => {
    let primary: AgentInstance;
    const initForks = () =>
      readdirSync(path.join(primary.dataDir, 'base'), { recursive: true, encoding: 'utf8' })
        .filter((name) => name.endsWith('_init'))
        .sort();

    beforeEach(async () => {
      primary = new AgentInstance(major);
      await primary.create();
      await primary.configure({});
      await primary.ask(`create unlogged table cache (key int primary key, value text); ${FILL}`);
    });
    afterEach(() => primary.close());

    test('survives a clean restart, with its index and long values, and is still emptied by a crash', async () => {
      const forks = initForks();
      await primary.takeOver('fast');
      expect([await primary.ask(BY_INDEX), initForks()]).toEqual([200, forks]);
      await expect(primary.ask("insert into cache values (1, '')")).rejects.toMatchObject({ code: '23505' });
      await primary.takeOver('immediate');
      expect(await primary.ask(BY_INDEX)).toBe(0);
    });

    test('survives a start that fails, and is unlogged again as soon as the server has halted', async () => {
      const forks = initForks();
      await primary.configure({ parameters: { max_connections: 2 } });
      await expect(primary.takeOver('fast')).rejects.toThrow();
      await primary.operate({ kind: 'halt', stop: 'immediate' });
      expect(initForks()).toEqual(forks);
      await eventually(async () => expect(await primary.call('facts')).toHaveProperty('configurationError'), QUICKLY);
      await primary.takeOver('keep');
      expect(await primary.ask(BY_INDEX)).toBe(200);
    });

    test('is emptied in a database that has an unlogged GiST index, and only there', async () => {
      const places = 'create unlogged table places as select point(n, n) from generate_series(1, 5000) n';
      await primary.ask(`${places}; create index on places using gist (point)`, 'postgres');
      await primary.takeOver('fast');
      expect([await primary.ask('select count(*)::int from places', 'postgres'), await primary.ask(BY_INDEX)]).toEqual([
        0, 200,
      ]);
    });
  });
}
