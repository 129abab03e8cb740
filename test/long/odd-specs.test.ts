// Specs that the API server takes, and that the controller has something to say about. No pod runs.
import { readInstanceConfig } from '../../controller/cluster/model/observed';
import { ConfigMap, Event } from '../../kube/resources';
import { instanceConfigName } from '../../lib/api/wire/instance-config';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { useNamespace } from '../support/namespaces';

const namespace = useNamespace('odd-specs');
const asleep = { hibernated: true, deletionPolicy: 'Delete' } as const;

test('a schedule whose meaning has changed draws one event', async () => {
  const db = new Database(namespace, 'schedule');
  const warnings = async () =>
    (await client.list(Event, { namespace })).filter(({ reason }) => reason === 'ScheduleChanged');
  await db.declare({ ...asleep, maintenance: { scrubSchedule: '0 0 */1 * 1' } });
  await eventually(async () => expect(await warnings()).toHaveLength(1));
  await db.change({ parameters: { work_mem: '8MB' } });
  await db.condition('ReconciliationFailed', { status: 'False' });
  expect(await warnings()).toMatchObject([
    { type: 'Warning', count: 1, message: expect.stringContaining('spec.maintenance.scrubSchedule') },
  ]);
  await db.remove();
});

test('parameters that fit no ConfigMap stay as they were, and the rest of the change applies', async () => {
  const db = new Database(namespace, 'large');
  const config = async () =>
    readInstanceConfig(await client.get(ConfigMap, { namespace, name: instanceConfigName(db.name) }));
  await db.declare({ ...asleep, parameters: { work_mem: '8MB' } });
  await eventually(async () => expect((await config())?.parameters).toEqual({ work_mem: '8MB' }));
  await db.change({ parameters: { 'my.note': 'a'.repeat(1_100_000) }, highAvailability: { maxLag: '9999TB' } });
  await db.condition('ReconciliationFailed', { status: 'True', message: expect.stringContaining('my.note') });
  expect(await config()).toMatchObject({ maxLagBytes: Number.MAX_SAFE_INTEGER });
  expect((await config())?.parameters).toEqual({ work_mem: '8MB' });
  await db.change({ parameters: { 'my.note': null } });
  await db.condition('ReconciliationFailed', { status: 'False' });
  await db.remove();
});
