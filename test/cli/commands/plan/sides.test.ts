import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { plan } from '../../../../cli/commands/plan';
import { DATABASE, useScratchFolder } from '../../files';

const write = useScratchFolder();
const UPGRADED = DATABASE.replace('"16"', '"17"');

function git(...args: string[]): void {
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: 'true' };
  execFileSync('git', ['-c', 'user.name=A team', '-c', 'user.email=team@localhost', ...args], { env, stdio: 'pipe' });
}

function commit(files: Record<string, string>): void {
  write(files);
  git('add', '--all');
  git('commit', '--message=Change');
}

beforeEach(() => git('init', '--initial-branch=main'));

test('a side is a revision, a folder, a file, or a folder in a revision', async () => {
  commit({ 'dist/the 数据.yaml': DATABASE, 'dist/notes.txt': DATABASE, 'own/db.yaml': DATABASE });
  commit({ 'dist/the 数据.yaml': UPGRADED, 'own/db.yaml': UPGRADED.replace('"17"', '"15"') });
  const planEffect = async (...args: Parameters<typeof plan>): Promise<string> => (await plan(...args)).effect;
  expect(await planEffect('HEAD^', 'main')).toBe('Downtime');
  expect(await planEffect('HEAD^', 'dist')).toBe('Downtime');
  expect(await planEffect('HEAD^', 'own/')).toBe('Refused');
  expect(await planEffect('HEAD^', 'own/db.yaml')).toBe('Refused');
  expect(await planEffect('HEAD^', 'HEAD', { path: 'own' })).toBe('Refused');
  expect(await planEffect('HEAD:own', 'dist')).toBe('Downtime');
  expect(await planEffect('own', 'dist')).toBe('Downtime');
  expect(await planEffect('HEAD', 'dist')).toBe('Nothing');
  process.chdir('dist');
  expect(await planEffect('HEAD^', '.')).toBe('Downtime');
});

test('a link in a revision is followed', async () => {
  write({ 'shared/db.yaml': DATABASE, 'dist/empty.yaml': '' });
  fs.symlinkSync('../shared/db.yaml', 'dist/db.yaml');
  commit({});
  expect(await plan('HEAD', 'dist')).toMatchObject({ resources: [], unchanged: 1 });
});

test('a revision from before the first synth declares nothing, and the plan says so', async () => {
  commit({ 'README.md': '' });
  write({ 'dist/db.yaml': DATABASE });
  expect(await plan('HEAD', 'dist')).toMatchObject({
    resources: [{ action: 'Create' }],
    notes: ['HEAD has no dist, and so declares nothing.'],
  });
});

test('a side that is missing or ambiguous is an error', async () => {
  commit({ 'main/db.yaml': DATABASE });
  await expect(plan('origin/main', 'HEAD')).rejects.toThrow('origin/main is no folder or file, nor a Git revision');
  await expect(plan('main', 'HEAD')).rejects.toThrow('main is both a path and a Git revision');
  await expect(plan('HEAD', 'HEAD')).rejects.toThrow('Neither revision has dist');
  await expect(plan('HEAD:dist', './main')).rejects.toThrow('HEAD has no dist.');
  await expect(plan('./main', './main', { path: 'dist' })).rejects.toThrow('Leave it out');
});
