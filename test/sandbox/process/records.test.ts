import { spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { ProcessRecords } from '../../../sandbox/process/records';
import { isAlive, readProcessTree } from '../../../sandbox/process/tree';
import { eventually } from '../../support/eventually';

const folder = mkdtempSync(path.join(tmpdir(), 'records-'));
const records = new ProcessRecords(folder);
afterAll(() => rmSync(folder, { recursive: true }));

test('kills a recorded process with its descendants, also those in another session', async () => {
  const { pid } = spawn('sh', ['-c', 'setsid sleep 60 & sleep 60 & wait']);
  records.add('tree', pid!);
  await eventually(() => expect(readProcessTree(pid!)).toHaveLength(3));
  const tree = readProcessTree(pid!);
  await records.kill('tree');
  expect(tree.filter(isAlive)).toEqual([]);
  expect(records.names()).toEqual([]);
});

test.each(['startedAt', 'boot'])('spares a process that has the recorded pid but another %s', async (field) => {
  const child = spawn('sleep', ['60']);
  records.add('stale', child.pid!);
  const file = path.join(folder, 'stale.json');
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), [field]: '1' }));
  await records.kill('stale');
  expect(readProcessTree(child.pid!)).toHaveLength(1);
  child.kill();
});
