// Tests settings that PostgreSQL accepts, and that fail only in recovery or at a promotion.
import { AgentInstance, QUICKLY } from '../../../support/agent-instance';
import { eventually } from '../../../support/eventually';
import { findFreePort } from '../../../support/free-port';

jest.setTimeout(120_000);

const ROOMY = { max_prepared_transactions: 2, max_locks_per_transaction: 400, max_connections: 20 };
let primary: AgentInstance;

const facts = (expected: object) =>
  eventually(async () => {
    const found = await primary.call('facts');
    expect({ configurationError: undefined, ...found }).toMatchObject(expected);
  }, QUICKLY);
const prepared = () => primary.ask('select count(*)::int from pg_prepared_xacts');

beforeEach(async () => {
  primary = new AgentInstance(16);
  await primary.create({ parameters: ROOMY });
  await primary.configure({ parameters: ROOMY });
});
afterEach(() => primary.close());

test('max_prepared_transactions is lowered only once the prepared transactions fit', async () => {
  await primary.ask("begin; create table paid (); prepare transaction 'payment'");
  await primary.configure({ parameters: { ...ROOMY, max_prepared_transactions: 0 } });
  const held = {
    pendingRestart: ['max_prepared_transactions'],
    configurationError: expect.stringMatching(/max_prepared_transactions cannot fall to 0/),
  };
  expect(await primary.call('facts')).toMatchObject(held);

  // A crash or a drain restarts the server without this check.
  for (const stop of ['immediate', 'fast'] as const) {
    await primary.takeOver(stop);
    expect(await prepared()).toBe(1);
  }
  await facts(held);

  await primary.ask("commit prepared 'payment'");
  await facts({ pendingRestart: ['max_prepared_transactions'], configurationError: undefined });
  await primary.takeOver('fast');
  expect(await primary.ask('show max_prepared_transactions')).toBe('0');
  expect(await primary.ask('select count(*)::int from paid')).toBe(0);
});

test('a setting that fails at the promotion is refused at once, and the server starts again with the earlier settings', async () => {
  await primary.ask(
    "begin; select count(pg_advisory_xact_lock(n)) from generate_series(1, 9000) n; prepare transaction 'x'",
  );
  await primary.configure({ parameters: { ...ROOMY, max_locks_per_transaction: 10 } });
  // As a standby, the server starts with the primary's higher value, which proves nothing about the lower value.
  await primary.operate({ kind: 'halt', stop: 'fast' });
  const { startedAt } = await primary.call('facts');
  await primary.operate({ kind: 'follow', upstream: { ...primary.upstream, port: await findFreePort('127.0.0.1') } });
  await eventually(async () => expect((await primary.call('facts')).startedAt).not.toBe(startedAt), QUICKLY);

  await expect(primary.takeOver('fast')).rejects.toThrow();
  await facts({ configurationError: expect.stringMatching(/cannot start.*out of shared memory/) });
  await primary.takeOver('immediate', 5);
  expect([await prepared(), await primary.ask('show max_locks_per_transaction')]).toEqual([1, '400']);
  await facts({ pendingRestart: [], configurationError: expect.stringContaining('cannot start') });
});
