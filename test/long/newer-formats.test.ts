import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { ConfigMap, Lease, Pod, Secret } from '../../kube/resources';
import { instanceSecretName, PEER_PORT, PEER_SERVER_NAME } from '../../lib/api/wire/instance';
import { INSTANCE_CONFIG_KEY, instanceConfigName } from '../../lib/api/wire/instance-config';
import { RECORD_ANNOTATION } from '../../lib/api/wire/record';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { Instance } from '../support/instances';
import { useNamespace } from '../support/namespaces';
import { startTimes } from '../support/rollouts';
import { describeSandboxOnly } from '../support/sandbox-only';

const NEWER = JSON.stringify({ format: 2, of: 'a later release' });
const matchRefusal = (what: string) => expect.stringContaining(`${what} has format 2, which needs a newer version`);

describeSandboxOnly('what a later release has written', () => {
  const db = new Database(useNamespace('formats'), 'db');
  const instance = new Instance(db, 'db-0');

  beforeAll(async () => {
    await db.create();
    await db.query('create table kept as select 1 as one');
  });

  async function post(url: string, body: object): Promise<{ status?: number; answer: string }> {
    const secret = await client.get(Secret, { ...db.key, name: instanceSecretName(db.name) });
    const [cert, key, ca] = ['tls.crt', 'tls.key', 'ca.crt'].map((name) => Buffer.from(secret!.data![name]!, 'base64'));
    const { host } = await db.address({ pod: instance.name });
    const options = { host, port: PEER_PORT, path: url, method: 'POST', servername: PEER_SERVER_NAME, cert, key, ca };
    return new Promise((resolve, reject) => {
      request({ ...options, agent: false }, (response) => {
        text(response).then((answer) => resolve({ status: response.statusCode, answer }), reject);
      })
        .on('error', reject)
        .end(JSON.stringify(body));
    });
  }

  async function expectNewPodToRefuse(what: string): Promise<void> {
    await client.delete(Pod, instance.key);
    await eventually(async () => {
      const [said] = (await db.get()).status?.instances ?? [];
      expect(said).toMatchObject({ ready: false, state: 'FormatTooNew', message: matchRefusal(what) });
    });
  }

  async function expectServing(): Promise<void> {
    await db.settled();
    await eventually(async () => expect(await db.query('table kept')).toEqual([{ one: 1 }]));
  }

  // A test that has failed may have left the instance on its way back.
  beforeEach(expectServing);

  test('a message or a command is refused with the reason, and nothing is done', async () => {
    const before = await startTimes(db);
    expect(await post('/message', { format: 2 })).toEqual({ status: 400, answer: matchRefusal("A peer's message") });
    expect(await post('/command', { format: 2, kind: 'restart' })).toEqual({
      status: 400,
      answer: matchRefusal('The command'),
    });
    expect(JSON.parse((await post('/command', { format: 1, kind: 'novel' })).answer)).toEqual({
      format: 1,
      accepted: false,
      message: expect.stringContaining('does not know this command'),
    });
    expect(await startTimes(db)).toEqual(before);
  });

  test('a ConfigMap is not overwritten, and the database serves on', async () => {
    const key = { ...db.key, name: instanceConfigName(db.name) };
    await client.patch(ConfigMap, key, { data: { [INSTANCE_CONFIG_KEY]: NEWER } });
    try {
      await db.change({ parameters: { work_mem: '7MB' } });
      const message = matchRefusal('The ConfigMap db.instance');
      await db.condition('ReconciliationFailed', { status: 'True', reason: 'FormatTooNew', message });
      expect((await client.get(ConfigMap, key))?.data).toEqual({ [INSTANCE_CONFIG_KEY]: NEWER });
      expect(await db.query('table kept')).toEqual([{ one: 1 }]);
    } finally {
      await client.delete(ConfigMap, key);
    }
    await expectServing();
    expect(await db.query('show work_mem')).toEqual([{ work_mem: '7MB' }]);
  });

  test('a record is not rebuilt, and an agent that starts waits until it can read it', async () => {
    const recordText = async () => (await client.get(Lease, db.key))!.metadata.annotations![RECORD_ANNOTATION];
    const put = (record?: string) =>
      client.patch(Lease, db.key, { metadata: { annotations: { [RECORD_ANNOTATION]: record } } });
    const readable = await recordText();
    await put(NEWER);
    try {
      await db.condition('ReconciliationFailed', {
        reason: 'FormatTooNew',
        message: matchRefusal("The Lease's record"),
      });
      await expectNewPodToRefuse("The Lease's record");
      expect(await recordText()).toBe(NEWER);
    } finally {
      await put(readable);
    }
    await expectServing();
  });

  test('a volume is left as it is, and serves again with an agent that can read it', async () => {
    const file = path.join(await instance.volumeFolder(), 'howdah', 'later.json');
    writeFileSync(file, NEWER);
    try {
      await expectNewPodToRefuse("The volume's later.json");
      expect(readFileSync(file, 'utf8')).toBe(NEWER);
    } finally {
      rmSync(file);
      await client.delete(Pod, instance.key);
    }
    await expectServing();
  });
});
