import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { run } from '../process/run';
import type { Sandbox } from '../settings';
import { etcdMember } from './control-plane';
import { formatFlags } from './daemon';

/** GKE issues resource versions of 19 digits, which a JavaScript number cannot hold. The sandbox does the same. */
const FIRST_REVISION = '1758568538175839001';

/** Creates etcd's data folder, unless it exists. Only a restore can set the revision, so an empty store is restored. */
export async function ensureEtcdData(sandbox: Sandbox): Promise<void> {
  const { 'data-dir': dataDir, ...member } = etcdMember(sandbox);
  if (existsSync(dataDir)) return;
  // The last release cannot elect a primary with long resource versions, so the upgrade test asks for short ones.
  if (process.env.HOWDAH_SHORT_REVISIONS === 'true') return;
  const work = `${dataDir}.new`;
  rmSync(work, { recursive: true, force: true });
  mkdirSync(work, { mode: 0o700 });
  const emptyStore = await createEmptyStore(sandbox.tools.etcd, work);
  const restored = path.join(work, 'restored');
  const options = formatFlags({
    ...member,
    'data-dir': restored,
    'skip-hash-check': true,
    'bump-revision': FIRST_REVISION,
    'mark-compacted': true,
  });
  await run([path.join(path.dirname(sandbox.tools.etcd), 'etcdutl'), 'snapshot', 'restore', emptyStore, ...options]);
  renameSync(restored, dataDir);
  rmSync(work, { recursive: true });
}

/** Runs etcd, on Unix sockets only, until it has written its database in the folder, and returns that file. */
async function createEmptyStore(etcd: string, folder: string): Promise<string> {
  const options = formatFlags({
    'data-dir': 'empty',
    'listen-client-urls': 'unix://client:0',
    'advertise-client-urls': 'unix://client:0',
    'listen-peer-urls': 'unix://peer:0',
    'initial-advertise-peer-urls': 'unix://peer:0',
    'initial-cluster': 'default=unix://peer:0',
  });
  const child = spawn(etcd, options, { cwd: folder, env: {}, stdio: ['ignore', 'ignore', 'pipe'] });
  const lines: string[] = [];
  createInterface(child.stderr).on('line', (line) => {
    lines.push(line);
    if (line.includes('ready to serve client requests')) child.kill();
  });
  await once(child, 'close');
  if (!child.killed) throw new Error(`etcd could not create an empty store:\n${lines.slice(-5).join('\n')}`);
  return path.join(folder, 'empty', 'member', 'snap', 'db');
}
