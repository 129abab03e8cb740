import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { buildAgentCommand } from '../../../controller/cluster/core/pod-template';
import { ensureToolkit } from '../../../sandbox/tools/catalog';

/** This program gives the compiler much to do, fills the heap, and exits at once. */
const BUSY_PROGRAM = `
  const body = 's += a * 3 | 0; if (s === -1) s = [s, a];'.repeat(300);
  const functions = Array.from({ length: 300 }, (_, n) => new Function('a', 'let s = ' + n + ';' + body + 'return s'));
  for (let round = 0; round < 13; round++) for (const each of functions) each(round);
  const kept = Array.from({ length: 4 }, () => new Array(500_000).fill(1));
  process.exit(kept.length);`;

test("Node.js, with the agent's flags, exits while it has code to compile and garbage to collect", async () => {
  const node = path.join(await ensureToolkit(), 'bin/node');
  const flags = buildAgentCommand().filter((word) => /^--\w/.test(word));
  const { status, signal } = spawnSync(node, [...flags, '-e', BUSY_PROGRAM], {
    timeout: 60_000,
    killSignal: 'SIGKILL',
  });
  expect({ status, signal }).toEqual({ status: 4, signal: null });
}, 600_000);
