// What synth writes, as the real kubectl reads it. It asks no server.
import { ApiObject, type App, Chart } from 'cdk8s';
import fc from 'fast-check';
import { PlatformApp, PostgreSQLCluster } from '../../lib';
import { kubectl } from '../support/kubectl';
import { type AppClass, appClasses, smallDatabase, synthFiles, trickyStrings } from '../support/synth';

const signs = [
  ...'aexo017_+-.: #%"\'\\\t\n\r{[,&*!|>?@=<~\0\x1B\x7F\x85\x9F\xA0\u2028\u2029\uFEFF\uFFFE\uFFFFé😀',
  ...['---', '...', '\n', ' ', 'a long line of ordinary words, to pass the length at which quotes fold'],
];
const texts = [
  ...Object.values(trickyStrings),
  ...[signs, [...'+-._01exob:'], [...'a \t\n']].flatMap((alphabet) =>
    fc.sample(fc.string({ unit: fc.constantFrom(...alphabet), maxLength: 6 }), { seed: 1, numRuns: 1500 }),
  ),
];

async function throughKubectl(declare: (chart: Chart) => void, Class: AppClass): Promise<any[]> {
  const files = synthFiles((app: App) => declare(new Chart(app, 'team', { namespace: 'team' })), Class);
  const json = await kubectl(['label', '--local', '-f', '-', 'a=b', '-o', 'json'], Object.values(files).join('---\n'));
  return JSON.parse(`[${json.replace(/^\}\n\{/gm, '},{')}]`);
}

test.each(appClasses)('every annotation of a database arrives intact from %s', async (_, Class) => {
  const groups = Array.from({ length: Math.ceil(texts.length / 60) }, (_, group) => ({
    ...Object.fromEntries(texts.slice(group * 60, group * 60 + 60).map((text, index) => [`key-${index}`, text])),
    ...(group === 0 && { '0o7': 'a', '1e3': 'b', on: 'c' }),
  }));
  const read = await throughKubectl((chart) => {
    for (const [index, annotations] of groups.entries()) {
      new PostgreSQLCluster(chart, `db-${index}`, { ...smallDatabase, podMetadata: { annotations } });
    }
  }, Class);
  expect(read.map(({ spec }) => spec.podMetadata.annotations)).toEqual(groups);
});

test('PlatformApp keeps every key and value of any other kind', async () => {
  const specs = texts.map((text) => ({ map: { [text]: text }, list: [text] }));
  const read = await throughKubectl((chart) => {
    specs.forEach((spec, index) => new ApiObject(chart, `a${index}`, { apiVersion: 'a.test/v1', kind: 'A', spec }));
  }, PlatformApp);
  expect(read.map(({ spec }) => spec)).toEqual(specs);
});
