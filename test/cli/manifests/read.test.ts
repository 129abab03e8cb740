import { parse } from 'yaml';
import { formatFinding } from '../../../cli/manifests/findings';
import { readManifests } from '../../../cli/manifests/read';
import { LIMITS } from '../../../cli/manifests/yaml/limits';
import { readByKubectl, refusedByKubectl } from '../../support/kubectl-dialect';
import { DATABASE } from '../files';

const database = parse(DATABASE);
const json = JSON.stringify(database, null, 2);
const list = (items: object[], kind = 'List', apiVersion = 'v1') => JSON.stringify({ apiVersion, kind, items });
const utf16 = Buffer.from(`\uFEFF${DATABASE.replaceAll('\n', '\r\n')}`, 'utf16le');

function read(content: string | Buffer, name = 'db.yaml', found = false) {
  const { manifests, failures } = readManifests({ name, bytes: Buffer.from(content), found });
  const complaints = [...failures, ...manifests.flatMap(({ findings }) => findings)].map(formatFinding);
  return { objects: manifests.map(({ object }): any => object), complaints };
}

describe('a file is read like a clean file', () => {
  const anchored = 'metadata: { <<: [&a { name: x }, { namespace: billing }, *a], name: db }\n';
  test.each<[string, string | Buffer, string?]>([
    ['a byte order mark', `\uFEFF${DATABASE}`],
    ['CRLF', DATABASE.replaceAll('\n', '\r\n')],
    ['CR', DATABASE.replaceAll('\n', '\r')],
    ['mixed line ends, and none at the end', DATABASE.replace('\n', '\r\n').trimEnd()],
    ["PowerShell's UTF-16", utf16],
    ['big-endian UTF-16', Buffer.from(utf16).swap16()],
    ['a comment in Latin-1', Buffer.from(`# Zoë\n${DATABASE}`, 'latin1')],
    ['spaces and comments after values', DATABASE.replaceAll('\n', '  # 数据库 \n   \n')],
    ['every line indented', DATABASE.replace(/^/gm, '    ')],
    ['empty documents', `---\n---\n# nothing\n---\n${DATABASE}---\n...\n`],
    ['anchors and merges', DATABASE.replace(/metadata:\n.*\n.*\n/, anchored)],
    ['a List', list([database])],
    ['a List in a List', list([JSON.parse(list([database]))])],
    [
      'a typed list',
      list([{ metadata: database.metadata, spec: database.spec }], 'PostgreSQLClusterList', database.apiVersion),
    ],
    [
      'JSON with tabs, CRLF and a mark',
      `\uFEFF${JSON.stringify(database, null, '\t').replaceAll('\n', '\r\n')}`,
      'a.json',
    ],
    ['minified JSON', JSON.stringify(database), 'a.JSON'],
  ])('with %s', (_, content, name = 'db.yaml') => {
    expect(read(content, name)).toEqual({ objects: [database], complaints: [] });
  });

  test.each([
    ['files that each had a mark', `\uFEFF${DATABASE}\uFEFF---\n${DATABASE}`],
    ['objects as jq prints them', `${json}\n${json}\n`],
    ['objects on one line', json + json],
  ])('when it joins %s', (_, content) => {
    expect(read(content)).toEqual({ objects: [database, database], complaints: [] });
  });
});

test.each<[string, string | Buffer, RegExp, string?]>([
  ['a tab', DATABASE.replace('  instances', '\tinstances'), /:7:1: .*indented with a tab/],
  ['a no-break space after a key', DATABASE.replace('instances: ', 'instances:\u00A0'), /:7:3: .*no-break space/],
  ['no space after a key', DATABASE.replace('instances: ', 'instances:'), /:7:3: .*no space after its colon/],
  ['a quote that is never closed', DATABASE.replace('"16"', '"16'), /:8:12: .*quote is not closed/],
  ['a quote that a later one closes', DATABASE.replace('name: db', 'name: "db'), /:4:9: .*quote is not closed/],
  ['a bracket that is never closed', DATABASE.replace('3', '[3'), /:7:14: .*bracket is not closed/],
  ['a code fence', `\`\`\`yaml\n${DATABASE}\`\`\`\n`, /:1:1: .*code fence/],
  ['a merge conflict', DATABASE.replace('  inst', '<<<<<<< HEAD\n  inst'), /:7:1: .*merge conflict/],
  ['a schedule with no quotes', `${DATABASE}  backup:\n    schedule: */5 * * * *\n`, /:12:\d+: .*Put it in quotes/],
  ['a template', DATABASE.replace('name: db', 'name: {{ .Values.name }}'), /:4:\d+: .*template/],
  ['two objects with nothing between', DATABASE + DATABASE, /:11:1: .*apiVersion: is also set on line 1.*"---"/],
  ['a merge below a key', `${DATABASE}  <<: { instances: 1 }\n`, /:7:3: .*Move the "<<" above it/],
  ['an alias with no anchor', DATABASE.replace('10Gi', '*size'), /:10:11: .*alias with no anchor/],
  ['an alias inside its anchor', `${DATABASE}loop: &a [*a]\n`, /:11:11: .*alias with no anchor/],
  ['text after the end of a document', `${DATABASE}...\n${DATABASE}`, /:12:1: .*drops what follows/],
  ['a directive', `%YAML 1.2\n---\n${DATABASE}`, /:1:1: .*no YAML directive/],
  ['a colour code', DATABASE.replace('db', '\x1B[31mdb'), /:4:9: .*U\+001B/],
  ['UTF-16 with no mark', utf16.subarray(2), /Save it as UTF-8/],
  ['a value in Latin-1', Buffer.from(`${DATABASE}note: Zoë\n`, 'latin1'), /:11:7: warning: .*not UTF-8/],
  ['a key that is read as a boolean', `${DATABASE}on: 1\n`, /:11:1: warning: .*boolean true. Write "on"/],
  ['a bare list', `[${json}]`, /takes no bare list/],
  ['no object', 'replicaCount: 3\n', /no Kubernetes object/],
  ['a comment in JSON', `// The database\n${json}`, /:1:1: .*JSON has none/, 'a.json'],
  ['a trailing comma in JSON', json.replace('"10Gi"', '"10Gi",'), /:13:5: .*comma after the last item/, 'a.json'],
])('%s is reported, with its line and column', (_, content, expected, name = 'db.yaml') => {
  expect(read(content, name).complaints[0]).toMatch(expected);
});

describe("Kubernetes' own dialect of YAML", () => {
  const withSpec = (lines: string) => `apiVersion: a.test/v1\nkind: A\nspec:\n${lines}`;

  test.each(readByKubectl)('accepts %s', (_, lines, spec) => {
    const { objects, complaints } = read(withSpec(lines));
    expect([objects[0]?.spec, complaints]).toEqual([spec, []]);
  });

  test.each(readByKubectl)('keeps the line numbers right after %s', (_, lines) => {
    const text = withSpec(`${lines}  on: 1\n`);
    expect(read(text).complaints).toEqual([expect.stringContaining(`:${text.split('\n').length - 1}:3: warning`)]);
  });

  test.each(refusedByKubectl)('refuses %s', (_, lines, expected) => {
    expect(read(withSpec(lines)).complaints).toEqual([expect.stringMatching(expected)]);
  });
});

test('a broken document does not hide the next document', () => {
  const { objects, complaints } = read(`kind: [\n---\n${DATABASE}`);
  expect([objects, complaints.length]).toEqual([[database], 1]);
});

test('a finding in a list belongs to its own item', () => {
  const item = (name: string, more = '') => `- { apiVersion: v1, kind: Secret, metadata: { name: ${name}${more} } }\n`;
  const bytes = Buffer.from(`kind: List\napiVersion: v1\nitems:\n${item('a')}${item('b', ', name: c')}${item('d')}`);
  const { manifests } = readManifests({ name: 'a.yaml', bytes, found: false });
  expect(manifests.map(({ findings }) => findings.map(({ line }) => line))).toEqual([[], [5], []]);
});

test.each(['{ "name": "app" }', 'apiVersion: v2\nname: chart\n', '{{ not: yaml', ''])(
  'in a folder, a file that holds %j is skipped',
  (content) => expect(read(content, 'a.yaml', true)).toEqual({ objects: [], complaints: [] }),
);

describe('the limits', () => {
  const nested = (depth: number) => `${DATABASE}deep: ${'['.repeat(depth)}${']'.repeat(depth)}\n`;
  const levels = (count: number, body: (earlier: string) => string) =>
    `a0: &a0 { k: v }\n${Array.from({ length: count }, (_, n) => `a${n + 1}: &a${n + 1} ${body(`*a${n}`)}\n`).join('')}`;

  test.each<[string, () => string, string]>([
    ['a large file', () => DATABASE.padEnd(LIMITS.bytes + 1, '#'), 'limit of 8 MiB'],
    ['many tokens', () => `[${'1,'.repeat(LIMITS.tokens / 2)}]`, 'limit of 1000000 YAML tokens'],
    ['a block of blank lines', () => `${DATABASE}a: |\n  b${'\n'.repeat(8_000_000)}`, 'limit of 500000 lines'],
    ['many bad escapes', () => `${DATABASE}a: "${'\\q'.repeat(200_000)}"\n`, 'Invalid escape'],
    ['deep nesting', () => nested(100_000), 'limit of 100 levels'],
    ['one level too many', () => nested(LIMITS.depth), 'limit of 100 levels'],
    ['nesting by aliases', () => levels(200, (earlier) => `[${earlier}]`), 'limit of 100 levels'],
    ['an alias bomb', () => levels(50, (earlier) => `[${Array(9).fill(earlier).join(', ')}]`), 'limit of 2 MiB'],
    ['a merge bomb', () => levels(50, (each) => `{ <<: ${each}, x: ${each}, y: ${each} }`), 'limit of 2 MiB'],
    ['small bombs in many documents', () => `---\n${levels(10, (each) => `[${each}, ${each}]`)}`.repeat(200), '2 MiB'],
  ])('refuse %s', (_, content, expected) => {
    expect(read(content()).complaints.at(-1)).toContain(expected);
  });

  test('let a file through that is just within them', () => {
    expect(read(DATABASE.padEnd(LIMITS.bytes, '#')).complaints).toEqual([]);
    expect(read(nested(LIMITS.depth - 1)).complaints).toEqual([]);
    const aliases = `${DATABASE}a: &a { cpu: 1 }\nb: [${Array(1000).fill('*a').join(', ')}]\n`;
    expect(read(aliases).objects[0].b).toEqual(Array(1000).fill({ cpu: 1 }));
  });
});
