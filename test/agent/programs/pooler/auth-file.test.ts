import { AuthFile } from '../../../../agent/programs/pooler/auth-file';

test('quotes are escaped, and a password that PgBouncer cannot read affects only its own login', () => {
  const logins = [
    { name: 'long', password: 'é'.repeat(500) },
    { name: 'o"brien', password: 'a"\n"root" "x' },
  ];
  expect(new AuthFile().update(logins).text).toBe('"o""brien" "a""\n""root"" ""x"\n');
});

test('a login that is removed stays in the file with an unknown password, until it is declared again', () => {
  const file = new AuthFile();
  const logins = [{ name: 'reports', password: 'old' }];
  file.update(logins);
  const without = file.update([]);
  expect(without).toEqual({ text: expect.stringMatching(/^"reports" "[^"]{44}"\n$/), removed: true });
  expect(file.update([])).toEqual({ ...without, removed: false });
  expect(file.update(logins)).toEqual({ text: '"reports" "old"\n', removed: false });
});
