import { validate } from '../../../cli/commands/validate';
import { formatFinding } from '../../../cli/manifests/findings';
import { buildPlan } from '../commands/plan/fixtures';
import { DATABASE, now, useScratchFolder } from '../files';

const HEAD = 'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n';
const PATCH = `${DATABASE.slice(0, DATABASE.indexOf('spec:'))}spec: { paused: true }\n`;
const base = { 'base/db.yaml': DATABASE, 'base/kustomization.yaml': `${HEAD}resources: [db.yaml]\n` };
const overlay = (lines: string) => ({ ...base, 'live/kustomization.yaml': lines, 'live/more/pause.yaml': PATCH });
const patched = overlay(`${HEAD}resources: [../base]\npatches:\n  - path: more/pause.yaml\n`);
const RENDER = 'kubectl kustomize live | howdah validate -';

describe('validate', () => {
  const write = useScratchFolder();
  const findings = async (...paths: string[]) => (await validate(paths, { now })).findings.map(formatFinding);

  test.each([
    ['patches', patched],
    ['patchesStrategicMerge, with no kind', overlay('bases: [../base]\npatchesStrategicMerge: [./more/pause.yaml]\n')],
    [
      'a list of JSON operations',
      {
        ...overlay(`${HEAD}patchesJson6902: [{ path: more/pause.yaml, target: { name: db } }]\n`),
        'live/more/pause.yaml': '- { op: add, path: /spec/x, value: 1 }\n',
      },
    ],
  ])('finds no error in a file of %s, and says how to render it', async (_, files) => {
    write(files);
    for (const paths of [['.'], ['base/db.yaml', 'live/more/pause.yaml', 'live/kustomization.yaml']]) {
      expect(await findings(...paths)).toEqual([expect.stringMatching(/^live\/kustomization.yaml:1:1: warning/)]);
      expect((await findings(...paths))[0]).toContain(RENDER);
    }
  });

  test('still checks a base, and is silent where Kustomize only lists files', async () => {
    write(base);
    expect(await findings('.')).toEqual([]);
    write({ ...patched, 'base/db.yaml': DATABASE.replace('instances', 'replicas') });
    expect(await findings('.')).toEqual([
      expect.stringContaining('Did you mean instances?'),
      expect.stringContaining(RENDER),
    ]);
  });

  test('does not mistake two overlays for one environment', async () => {
    const own = (name: string) => ({
      [`${name}/db.yaml`]: DATABASE,
      [`${name}/kustomization.yml`]: `resources: [db.yaml]\nnamespace: ${name}\n`,
    });
    write({ ...own('one'), ...own('two') });
    expect(await validate(['.'], { now })).toMatchObject({ valid: true, objects: { checked: 2 } });
  });

  test('names the error in a kustomization that cannot be read', async () => {
    write({ 'kustomization.yaml': `${HEAD}patches:\n\t- path: a.yaml\n` });
    expect(await findings('.')).toEqual([expect.stringContaining('indented with a tab')]);
  });
});

describe('plan', () => {
  test.each([
    ['a file', patched],
    [
      'a target',
      { ...base, 'live/kustomization.yaml': 'patches: [{ target: { kind: PostgreSQLCluster }, patch: "[]" }]\n' },
    ],
  ])('refuses to guess the effect of a patch that selects a database by %s', (_, files) => {
    expect(() => buildPlan(base, files)).toThrow(/There is no plan.*new\/live\/kustomization.yaml.*kubectl kustomize/s);
  });

  const APP = 'apiVersion: apps/v1\nkind: Deployment\nmetadata: { name: a, namespace: billing }\n';
  const BOTH = `${HEAD}resources: [db.yaml, app.yaml]\n`;
  const folder = (kustomization: string) => ({
    'db.yaml': DATABASE,
    'app.yaml': APP,
    'kustomization.yaml': kustomization,
  });
  const withPatch = (value: number) => ({
    ...folder(`${BOTH}patches: [{ path: patch.yaml, target: { name: db } }]\n`),
    'patch.yaml': `- { op: replace, path: /spec/instances, value: ${value} }\n`,
  });

  test.each([
    ['a database is taken off the list', folder(BOTH), folder(`${HEAD}resources: [app.yaml]\n`), 'kustomization'],
    ['the namespace changes', folder(`${BOTH}namespace: a\n`), folder(`${BOTH}namespace: b\n`), 'kustomization'],
    ['names get a prefix', folder(BOTH), folder(`${BOTH}namePrefix: x-\n`), 'kustomization'],
    ['a patch that names no kind changes', withPatch(3), withPatch(1), 'patch'],
    ['only one side has a kustomization', { 'db.yaml': DATABASE }, folder('resources: [app.yaml]\n'), 'kustomization'],
    ['only one side has a database', folder(BOTH), { 'kustomization.yaml': 'resources: []\n' }, 'kustomization'],
  ])('gives no plan when %s, in either direction', (_, one, other, file) => {
    const message = new RegExp(`There is no plan, since (old|new)/${file}.yaml differs.*kubectl kustomize`);
    expect(() => buildPlan(one, other)).toThrow(message);
    expect(() => buildPlan(other, one)).toThrow(message);
  });

  test('plans a change of a database if the kustomization was only reformatted', () => {
    const rewritten = folder(`# Ours\r\nresources:\r\n  - db.yaml\r\n  - app.yaml\r\n${HEAD}`);
    const after = { ...rewritten, 'db.yaml': DATABASE.replace(/instances: \d+/, 'instances: 5') };
    expect(buildPlan(folder(BOTH), after)).toMatchObject({ resources: [{ action: 'Update' }], notes: [] });
  });

  test('notes that it cannot see the effect of an unchanged patch, or on other kinds', () => {
    const noted = { resources: [], notes: [expect.stringContaining('kubectl kustomize')] };
    const crlf = { ...withPatch(3), 'patch.yaml': withPatch(3)['patch.yaml'].replace('\n', '\r\n') };
    expect(buildPlan(withPatch(3), crlf)).toMatchObject(noted);
    const listing = (names: string) => ({ 'app.yaml': APP, 'kustomization.yaml': `resources: [${names}]\n` });
    expect(buildPlan(listing('app.yaml'), listing(''))).toMatchObject(noted);
  });
});
