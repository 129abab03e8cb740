import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { buildLayout, createFolders } from '../../sandbox/layout';
import { removeSandbox } from '../../sandbox/lifecycle';

test("a folder that holds somebody's files is neither used nor removed", async () => {
  const folder = mkdtempSync('/tmp/layout-');
  writeFileSync(`${folder}/notes.txt`, '');
  expect(() => createFolders(buildLayout(folder))).toThrow('holds files but no sandbox');
  expect(await removeSandbox(buildLayout(folder))).toBe(false);
  expect(readdirSync(folder)).toEqual(['notes.txt']);
  rmSync(folder, { recursive: true });
});

test.each([`/tmp/${'long'.repeat(20)}`, '/tmp/two words'])('%s is refused, with the fix', (folder) => {
  expect(() => createFolders(buildLayout(folder))).toThrow('Set HOWDAH_SANDBOX to a path of at most 50');
});
