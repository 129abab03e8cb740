// Makes every real feature fail in each kind of hook, while a real server runs.
import { FEATURES } from '../../../agent/programs/features';
import { AgentInstance, QUICKLY } from '../../support/agent-instance';
import { eventually } from '../../support/eventually';

jest.setTimeout(120_000);

const NAMES = FEATURES.map(({ name }) => name);
/** An error in one of these hooks restarts the feature. An error in any other hook leaves the feature running. */
const RESTARTING = ['create', 'run', 'activeKey', 'timer', 'promise', 'abort'];
const STARTED_AT = 'select pg_postmaster_start_time()::text';

// Each failure doubles a feature's back-off, so the groups of hooks run concurrently, each with its own server.
test.concurrent.each([
  { hooks: ['create', 'report', 'timer'] },
  { hooks: ['parameters', 'promise', 'metrics', 'onConfigured'] },
  { hooks: ['run', 'activeKey', 'abort'] },
])('features that fail in $hooks are reported and run again, and PostgreSQL keeps serving', async ({ hooks }) => {
  const primary = new AgentInstance(16);
  const look = () => primary.call('supervision');
  try {
    await primary.create();
    const startedAt = await primary.ask(STARTED_AT);
    if (hooks[0] === 'create') await primary.call('breakHook', 'create');
    await primary.call('startFeatures');
    for (const hook of hooks) {
      const before = await look();
      await primary.call('breakHook', hook);
      const failed = await eventually(async () => {
        const found = await look();
        expect(found.report.failedFeatures).toEqual(NAMES.map((name) => ({ name, message: `${hook} is broken` })));
        return found;
      }, QUICKLY);
      expect(failed.file).toContain('archive_mode');
      expect(Object.keys(failed.report)).toEqual(expect.arrayContaining(Object.keys(before.report)));
      await primary.call('breakHook');
      await eventually(async () => {
        const { runs, report } = await look();
        const restarted = NAMES.filter((name) => runs[name]! > (before.runs[name] ?? 0));
        expect(restarted).toEqual(RESTARTING.includes(hook) ? NAMES : []);
        expect(report).not.toHaveProperty('failedFeatures');
      }, QUICKLY);
      expect(await primary.ask(STARTED_AT)).toBe(startedAt);
    }
    expect((await look()).events).toHaveLength(NAMES.length);
  } finally {
    await primary.close();
  }
});
