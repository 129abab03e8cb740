import { createHash } from 'node:crypto';
import { buildScramVerifier } from '../../../../agent/postgres/sql/roles';
import { ScratchPooler } from './scratch-pooler';

const HASHED = 'what was hashed';
const logins = [
  { name: 'like_md5', password: `md5${createHash('md5').update(`${HASHED}like_md5`).digest('hex')}` },
  { name: 'like_scram', password: buildScramVerifier(HASHED) },
  // PgBouncer skips the dollar signs, and reads the rest as a verifier.
  { name: 'after_dollars', password: `$$${buildScramVerifier(HASHED)}` },
  { name: 'with_newline', password: `${buildScramVerifier(HASHED)}\n` },
  { name: 'half_a_verifier', password: 'SCRAM-SHA-256$é\u{1F418}' },
  { name: 'ordinary', password: 'md5 is "old"\n' },
];

const pooler = new ScratchPooler(16);
beforeAll(() => pooler.start(logins), 300_000);
afterAll(() => pooler.end());

describe.each(['direct', 'pooled'] as const)('on a %s connection', (route) => {
  test.each(logins)('the password of $name is taken as plain text, and not as a hash', async ({ name, password }) => {
    await expect(pooler.logIn(route, name, HASHED)).rejects.toThrow(/authentication failed/);
    expect(await pooler.logIn(route, name, password)).toBe(name);
  });
});
