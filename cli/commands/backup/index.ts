import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isTransient, messageOf } from '../../../kube/errors';
import type { Resource } from '../../../kube/objects';
import { backupKind, type BackupRequest, isFinished } from '../../../lib/api/v1/backup';
import { getCluster } from '../../cluster/survey';
import type { CommandOutput, Target } from '../../cluster/target';
import { printProgress, type WaitOptions } from '../../cluster/waiting';
import { formatBackup } from '../status/parts/backups';

export interface BackupOptions extends WaitOptions {
  readonly incremental?: boolean;
  readonly rotateKey?: boolean;
  readonly wait: boolean;
}

const Requests: Resource<BackupRequest> = backupKind;
const POLL_MS = 250;

export async function backup(target: Target, options: BackupOptions): Promise<CommandOutput> {
  const { client, name: cluster, namespace } = target;
  await getCluster(target);
  const stamp = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  const name = `${cluster}-${stamp}-${randomBytes(2).toString('hex')}`;
  const type = options.incremental ? 'Incremental' : 'Full';
  const { apiVersion, kind } = backupKind;
  const spec = { cluster, type, rotateKey: options.rotateKey } as const;
  await client.create(Requests, { apiVersion, kind, metadata: { name, namespace }, spec });
  const follow = `Follow it with \`kubectl get postgresqlbackup ${name} -n ${namespace}\`.`;
  if (!options.wait) return { text: `Asked for a backup. ${follow}`, data: { request: name } };

  printProgress(`Created the PostgreSQLBackup ${name}.`);
  const finished = await waitForBackup(target, name, options);
  if (!finished)
    throw new Error(`Gave up waiting after ${options.timeout / 1000} s, but the backup goes on. ${follow}`);
  const { backup: taken, message } = finished.status ?? {};
  if (!taken) throw new Error(`The backup failed. ${message}`);
  return { text: `Backed up ${cluster}: ${formatBackup(taken)}.`, data: { request: name, ...taken } };
}

async function waitForBackup(
  target: Target,
  name: string,
  { timeout }: WaitOptions,
): Promise<BackupRequest | undefined> {
  let last: string | undefined;
  for (const deadline = performance.now() + timeout; performance.now() < deadline; await sleep(POLL_MS)) {
    let line: string;
    try {
      const request = await target.client.get(Requests, { name, namespace: target.namespace });
      if (!request) throw new Error(`The PostgreSQLBackup ${name} was deleted.`);
      if (isFinished(request)) return request;
      const { phase, percent, message = 'Waiting for the controller.' } = request.status ?? {};
      line = phase === 'Running' ? `${percent ?? 0}% copied` : message;
    } catch (error) {
      if (!isTransient(error)) throw error;
      line = messageOf(error);
    }
    if (line !== last) printProgress(`  ${(last = line)}`);
  }
  return undefined;
}
