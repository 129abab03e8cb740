// The agent's writes to a real API server, over connections that fail at first.
import pino from 'pino';
import { PodStatusPublisher } from '../../agent/failover/pod-status';
import type { State } from '../../agent/failover/protocol/state';
import { buildStartingReport } from '../../agent/failover/report';
import type { Environment } from '../../agent/runtime/environment';
import { Events } from '../../agent/runtime/events';
import { Informer } from '../../kube/informer';
import { Event, Pod } from '../../kube/resources';
import { ROLE_LABEL } from '../../lib/api/wire/instance';
import { formatMemberId } from '../../lib/api/wire/record';
import { record } from '../controller/cluster/fixtures';
import { useApiProxy } from '../support/api-proxy';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { useOpenNamespace } from '../support/namespaces';

const namespace = useOpenNamespace('agent-writes');
const proxy = useApiProxy();
const PATIENCE = { timeoutMs: 20_000 };

function capturedLog() {
  const messages: string[] = [];
  return { messages, log: pino({ level: 'debug' }, { write: (line) => messages.push(JSON.parse(line).msg) }) };
}

test('a silent standby is taken out of the read-only Service, although the first patch fails', async () => {
  const key = (name: string) => ({ name, namespace });
  // No scheduler has that name, so the pods never run. The pod of db-1 is gone.
  const spec = { schedulerName: 'none', containers: [{ name: 'idle', image: 'busybox' }] };
  await client.create(Pod, { metadata: { ...key('db-2'), labels: { [ROLE_LABEL]: 'standby' } }, spec });
  const members = ['db-0', 'db-2', 'db-1'].map((pod) => ({ id: formatMemberId(pod, 'volume') }));
  const state = {
    me: members[0],
    settings: { failoverTimeoutMs: 4000 },
    stored: { content: { ...record(), members } },
    role: { kind: 'leading', enforced: {}, answered: {}, since: -Infinity },
  } as unknown as State;
  const { log, messages } = capturedLog();
  const ended = new AbortController();
  const marks = new PodStatusPublisher(
    proxy().client(),
    Informer.forObject(client, Pod, key('db-0')),
    key('db-0'),
    log,
  );

  proxy().refuse();
  const keeping = marks.run(
    () => buildStartingReport(''),
    () => state,
    ended.signal,
  );
  try {
    await eventually(() => expect(messages).toContainEqual(expect.stringMatching(/^Could not/)), PATIENCE);
    proxy().restore();
    await eventually(async () => {
      expect((await client.get(Pod, key('db-2')))?.metadata.labels).toEqual({ [ROLE_LABEL]: 'none' });
    }, PATIENCE);
  } finally {
    ended.abort();
    await keeping;
  }
});

test('an event is recorded once, although the first try fails', async () => {
  const { log, messages } = capturedLog();
  const environment = { namespace, cluster: 'db', pod: 'db-0' } as Environment;
  const events = new Events(proxy().client(), environment, () => 'uid', log);
  proxy().refuse();
  events.record('PrimaryFenced', 'db-0 stops.');
  await eventually(() => expect(messages).toContainEqual(expect.stringMatching(/^Could not record/)), PATIENCE);
  proxy().restore();
  await events.flush();
  expect(await client.list(Event, { namespace, fieldSelector: 'reason=PrimaryFenced' })).toHaveLength(1);
});
