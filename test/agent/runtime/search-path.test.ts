import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { findPostgreSQL } from '../../../agent/runtime/search-path';
import { findPgBackRest } from '../../../agent/store/pgbackrest';
import type { Store } from '../../../lib/api/wire/store';

const root = realpathSync(mkdtempSync(path.join(tmpdir(), 'howdah-image-')));
const at = (...folders: string[]) => folders.map((folder) => path.join(root, folder));

beforeAll(() => {
  for (const folder of at('15', '16', 'linked', 'empty')) mkdirSync(folder);
  for (const file of at('15/postgres', '16/postgres')) writeFileSync(file, '');
  symlinkSync('../16/postgres', path.join(root, 'linked/postgres'));
});
afterAll(() => rmSync(root, { recursive: true }));

test.each([
  ['on PATH, before any other', ['empty', '15'], ['16'], '15'],
  ['behind a link on PATH, with its other programs', ['linked'], [], '16'],
  ['in a usual place that is not on PATH', ['empty'], ['absent', '16'], '16'],
  ['once, although two usual places lead to it', [], ['16', 'linked'], '16'],
])('PostgreSQL is found %s', (_, onPath, elsewhere, expected) => {
  expect(findPostgreSQL(at(...onPath), at(...elsewhere))).toBe(path.join(root, expected));
});

test('for an image with no PostgreSQL, or with two and neither on PATH, the error says what to change', () => {
  expect(() => findPostgreSQL(at('empty'), at('absent'))).toThrow(/has no postgres .* PATH/);
  expect(() => findPostgreSQL([], at('15', '16'))).toThrow(/has PostgreSQL in .*15 and .*16\. .* PATH/);
});

describe('a store without TLS', () => {
  const store = (endpoint: string) => ({ endpoint }) as Store;

  function programIn(folder: string, endpoint: string): string {
    const { PATH } = process.env;
    process.env.PATH = path.join(root, folder);
    try {
      let choose = findPgBackRest;
      jest.isolateModules(() => (choose = jest.requireActual('../../../agent/store/pgbackrest').findPgBackRest));
      return choose(store(endpoint));
    } finally {
      process.env.PATH = PATH;
    }
  }

  test("uses the image's pgBackRest, while any other store uses the toolkit's", () => {
    writeFileSync(path.join(root, '15/pgbackrest'), '');
    expect(programIn('15', 'http://minio:9000')).toBe(path.join(root, '15/pgbackrest'));
    expect(programIn('15', 'https://minio:9000')).toBe('pgbackrest');
  });

  test('is refused, with its endpoint named, if the image has no pgBackRest', () => {
    expect(() => programIn('empty', 'http://minio:9000')).toThrow(/http:\/\/minio:9000 needs pgBackRest 2.58/);
  });
});
