import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { which } from '../../../sandbox/tools/tool';

jest.setTimeout(60_000);

let folder: string;
let children: ChildProcess[];

/** Starts a process with the given name and working directory. The watchdog recognizes a server by these two alone. */
async function startProcess(name: string, directory: string): Promise<ChildProcess> {
  const program = path.join(mkdtempSync(path.join(folder, 'bin-')), name);
  const cwd = path.join(folder, directory);
  symlinkSync(which('sleep')!, program);
  mkdirSync(cwd, { recursive: true });
  const child = spawn(program, ['600'], { cwd, argv0: 'sleep' });
  children.push(child);
  await once(child, 'spawn');
  return child;
}

/** Starts a process that creates a watchdog for the directory `data`, and then runs `code`. */
function startAgent(code: string): void {
  const source = JSON.stringify(path.join(__dirname, '../../../agent/failover/watchdog'));
  const start = `const watchdog = new (require(${source}).Watchdog)(${JSON.stringify(path.join(folder, 'data'))}, () => {});`;
  children.push(spawn(process.execPath, ['--require', 'tsx/cjs', '--eval', start + code], { stdio: 'inherit' }));
}

beforeEach(() => {
  folder = mkdtempSync(path.join(tmpdir(), 'howdah-watchdog-'));
  children = [];
});
afterEach(() => {
  for (const child of children) child.kill('SIGKILL');
  rmSync(folder, { recursive: true });
});

test.each([
  [
    'the agent hangs past its deadline',
    'watchdog.set(performance.now() + 50); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)',
  ],
  ['the agent dies, also with no deadline', 'watchdog.set(null); process.exit(1)'],
])('when %s, the watchdog ends the server, even a frozen one, and no other process', async (_, code) => {
  const server = await startProcess('postgres', 'data');
  const otherProcesses = [await startProcess('postgres', 'other'), await startProcess('shell', 'data')];
  server.kill('SIGSTOP');
  startAgent(code);
  await once(server, 'exit');
  expect(otherProcesses.map(({ signalCode }) => signalCode)).toEqual([null, null]);
});
