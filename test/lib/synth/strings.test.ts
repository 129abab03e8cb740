// test/long/synth-agreement.test.ts reads many more strings with kubectl itself.
import { ApiObject, type App, Chart } from 'cdk8s';
import { CustomController, PostgreSQLCluster } from '../../../lib';
import { appClasses, parseManifests, smallDatabase, synthFiles } from '../../support/synth';
import { queueKind } from '../constructs/queue-kind';

const team = (app: App): Chart => new Chart(app, 'team', { namespace: 'team' });
const HALF = '😀'.slice(0, 1);

describe.each(appClasses)('in %s', (_, Class) => {
  const synth = (text: string, key = 'note'): string => {
    const props = { ...smallDatabase, podMetadata: { annotations: { [key]: text } }, parameters: { 'my.note': text } };
    return Object.values(synthFiles((app) => new PostgreSQLCluster(team(app), 'db', props), Class)).join('');
  };

  test.each([
    ['a\u2028b', '"a\\u2028b"'],
    ['one\ntwo\u2029', '"one\\ntwo\\u2029"'],
    ['\x7F\x85\uFEFF\uFFFF', '"\\u007f\\u0085\\ufeff\\uffff"'],
    ['\tone\ntwo', '"\\tone\\ntwo"'],
    ['+_1', '"+_1"'],
    ['é😀', 'é😀'],
  ])('%j is written as %s', (text, written) => {
    const yaml = synth(text);
    expect(yaml).toContain(` my.note: ${written}\n`);
    expect(parseManifests(yaml)[0].spec.podMetadata.annotations).toEqual({ note: text });
  });

  test('a key that reads as a number is quoted', () => {
    expect(synth('a', '0o7')).toContain('"0o7":');
  });

  test("a controller's variable is escaped too", () => {
    const props = { image: 'a', kinds: [queueKind], env: { NOTE: 'a\u2028b' } };
    const files = synthFiles((app) => new CustomController(app, 'queues', props), Class);
    expect(Object.values(files).join('')).toContain('value: "a\\u2028b"');
  });

  test('half of a character is refused', () => {
    expect(() => synth(HALF)).toThrow('[team/db] spec.parameters["my.note"] = "\\ud83d": holds half of a character');
  });
});

test('PlatformApp refuses half of a character in any kind, and takes its escape as text', () => {
  const synth = (note: string) =>
    synthFiles((app) => new ApiObject(team(app), 'notes', { apiVersion: 'v1', kind: 'ConfigMap', data: { note } }));
  expect(() => synth(HALF)).toThrow('[team/notes] data.note = "\\ud83d": holds half of a character');
  expect(synth('\\ud83d')['team-team.yaml']).toContain('note: \\ud83d');
});
