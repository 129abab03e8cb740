import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { useScratchFolder } from '../cli/files';

const ROOT = path.join(__dirname, '../..');
const write = useScratchFolder();

test('a run says how many tests it skipped for each reason', () => {
  const tests = `
    import { describeSandboxOnly, isolatedOnly, sandboxOnly } from '${ROOT}/test/support/sandbox-only';
    sandboxOnly('chosen one', () => {});
    describeSandboxOnly('chosen block', () => test.each([1, 2])('%i', () => {}));
    isolatedOnly('chosen cut', () => {});
    test('chosen too', () => {});
    test('other', () => {});`;
  write({ 'skips.test.ts': tests });
  const { reporters, projects } = jest.requireActual('../../jest.config.js');
  const config = { rootDir: ROOT, roots: [process.cwd()], reporters, transform: projects[0].transform };
  const args = [require.resolve('jest/bin/jest'), '--config', JSON.stringify(config), '-t', 'chosen'];
  const { stderr } = spawnSync(process.execPath, args, { env: { ...process.env, KUBECONFIG: '' }, encoding: 'utf8' });
  expect(stderr.split('\n').filter((line) => line.includes('skipped, because'))).toEqual([
    expect.stringMatching(/^3 skipped, because they need the sandbox/),
    expect.stringMatching(/^1 skipped, because they need a sandbox with an isolated network/),
    '1 skipped, because the arguments select other tests.',
  ]);
});
