import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { readFolder } from '../support/synth';

const root = path.join(__dirname, '../..');
const dist = path.join(root, 'dist');

function run(
  script: string,
  args: string[],
  env: Record<string, string> = {},
): { status: number | null; stderr: string } {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('HOWDAH_'));
  const { status, stderr } = spawnSync(process.execPath, ['--import', 'tsx', `scripts/${script}.ts`, ...args], {
    cwd: root,
    env: { ...Object.fromEntries(inherited), ...env },
    encoding: 'utf8',
  });
  return { status, stderr };
}

let parent: string;
let folder: string;
beforeEach(() => {
  parent = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-command-'));
  folder = path.join(parent, 'dist');
  fs.cpSync(dist, folder, { recursive: true });
});
afterEach(() => fs.rmSync(parent, { recursive: true }));

test('the committed dist/ is fresh, byte for byte', () => {
  expect(run('synth', ['--check'])).toEqual({ status: 0, stderr: expect.not.stringContaining('stale') });
});

test('the generated props and reference page are fresh', () => {
  expect(run('generate', ['--check'])).toEqual({ status: 0, stderr: '' });
});

test('--check names the stale files, and changes none', () => {
  fs.appendFileSync(path.join(folder, 'tenants.yaml'), '# edited\n');
  fs.writeFileSync(path.join(folder, 'extra.yaml'), '');
  const before = readFolder(folder);
  const stderr = expect.stringContaining('is stale: tenants.yaml, extra.yaml.');
  expect(run('synth', [folder, '--check'])).toEqual({ status: 1, stderr });
  expect(readFolder(folder)).toEqual(before);
});

test('a successful synth removes stale files', () => {
  expect(run('synth', [folder], { HOWDAH_EXAMPLES: 'false' }).status).toBe(0);
  expect(fs.readdirSync(folder)).toEqual(['gitops.yaml', 'platform.yaml', 'root.yaml']);
  expect(fs.readdirSync(parent)).toEqual(['dist']);
});

test('bad input prints its errors and nothing else, and leaves the folder as it was', () => {
  const { status, stderr } = run('synth', [folder], { HOWDAH_REPO_URL: 'nowhere', HOWDAH_API_SERVER_RANGES: 'all' });
  expect(status).toBe(1);
  expect(stderr.trim().split('\n')).toEqual([
    'The app has 2 faults, so nothing was written:',
    expect.stringMatching(/^ {2}\[platform\] apiServerRanges\[0\] = "all": .*\.$/),
    expect.stringMatching(/^ {2}\[gitops\] repoUrl = "nowhere": .*\.$/),
  ]);
  expect(readFolder(folder)).toEqual(readFolder(dist));
  expect(fs.readdirSync(parent)).toEqual(['dist']);
});

test('an app that throws shows its error, and leaves the folder as it was', () => {
  const app = path.join(parent, 'app.js');
  fs.writeFileSync(app, "throw new Error('the app broke');");
  const stderr = expect.stringContaining('Error: the app broke');
  expect(run('synth', [folder], { CDK8S_APP: `node ${app}` })).toEqual({ status: 1, stderr });
  expect(readFolder(folder)).toEqual(readFolder(dist));
});

test("a folder with somebody's own files is not replaced", () => {
  fs.writeFileSync(path.join(folder, 'notes.yaml'), 'mine');
  const stderr = expect.stringContaining('holds notes.yaml, which synth did not write');
  expect(run('synth', [folder])).toEqual({ status: 1, stderr });
  expect(readFolder(folder)['notes.yaml']).toBe('mine');
});
