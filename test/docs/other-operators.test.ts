import fs from 'node:fs';
import { folderInCheckout, importStrimzi, synthStrimzi } from '../support/strimzi';

jest.setTimeout(120_000);

const folder = folderInCheckout('strimzi');
beforeAll(() => importStrimzi(folder));
afterAll(() => fs.rmSync(folder, { recursive: true }));

test('imported constructs are synthesized beside a database', async () => {
  const manifests = await synthStrimzi(folder);
  expect(fs.readdirSync(`${folder}/dist`)).toEqual(['team-orders.yaml']);
  expect(manifests.map(({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`)).toEqual([
    'PostgreSQLCluster orders/orders-db',
    'Kafka orders/events',
    'KafkaNodePool orders/nodes',
  ]);
  expect(manifests[1].spec).toEqual({
    kafka: {
      listeners: [{ name: 'tls', port: 9093, tls: true, type: 'internal' }],
      config: { 'default.replication.factor': 3, 'min.insync.replicas': 2 },
    },
    // The object is empty, but its presence turns the topic operator on.
    entityOperator: { topicOperator: {} },
  });
});

test('synth refuses a kind that the team was not granted, and two objects of one name', async () => {
  const twin =
    "new strimzi.Kafka(chart, 'twin', { metadata: { name: 'events' }, spec: { kafka: { listeners: [] } } });";
  const edit = (code: string) => code.replace(", 'KafkaNodePool'", '').replace('app.synth', `${twin} app.synth`);
  const { message } = await synthStrimzi(folder, edit).catch((error) => error);
  expect(message).toContain("Have { group: 'kafka.strimzi.io', kind: 'KafkaNodePool' } added to the team's extraKinds");
  expect(message).toContain('is already the name of the Kafka at orders/events');
});
