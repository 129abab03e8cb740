import fc from 'fast-check';
import {
  advanceLogins,
  type RoleFacts,
  type RotationContext,
} from '../../../../../controller/cluster/features/access/rotation';
import { listLoginsInUse, type RoleLogins } from '../../../../../lib/api/wire/logins';
import { DAY_MS } from './fixtures';

const WEEK_MS = 7 * DAY_MS;
const day = (n: number): string => new Date(n * DAY_MS).toISOString();
const login = (name: string, password: string) => ({ name, password, id: password });
const own = { ...login('r', 'one'), since: day(0) };
const alternate = { ...login('r.alt', 'two'), since: day(7) };
const before = { ...login('r', 'one'), until: day(14) };

function step(
  stored: Partial<RoleLogins> | undefined,
  today: number,
  given: Partial<RoleFacts & RotationContext> = {},
) {
  const moment = { now: new Date(day(today)), periodMs: WEEK_MS, request: undefined, works: () => false };
  const all = {
    role: 'r',
    published: stored?.current,
    ...moment,
    random: () => ({ id: 'new', password: 'new' }),
    ...given,
  };
  const { role, ...rest } = advanceLogins(stored && { role: 'r', ...stored }, all, all);
  return rest;
}

const works = { works: () => true };
const never = { periodMs: undefined };
const external = (password?: string) => ({ external: { password } });
const followed = { name: 'r', password: 'theirs', id: 'new', external: true };

test.each<[string, Parameters<typeof step>, Partial<RoleLogins>]>([
  ["a new role's password is not published yet", [undefined, 0], { next: login('r', 'new') }],
  [
    'the password of app is published at once',
    [undefined, 0, { role: 'app' }],
    { current: { ...login('app', 'new'), since: day(0) } },
  ],
  ['nothing happens within the period', [{ current: own }, 6.9], { current: own }],
  ['nothing ever happens with no period', [{ current: own }, 999, never], { current: own }],
  [
    'the other login is prepared at the end of the period',
    [{ current: own }, 7],
    { current: own, next: login('r.alt', 'new') },
  ],
  [
    'the other login is not prepared while the Secret lags',
    [{ current: own }, 7, { published: undefined }],
    { current: own },
  ],
  [
    'the swap waits for as long as the next login does not work',
    [{ current: own, next: login('r.alt', 'two') }, 99],
    { current: own, next: login('r.alt', 'two') },
  ],
  [
    'the two logins swap once the next login works',
    [{ current: own, next: login('r.alt', 'two') }, 7, works],
    { current: alternate, previous: before },
  ],
  [
    'a period later the first login gets a new password',
    [{ current: alternate, previous: before }, 14],
    { current: alternate, next: login('r', 'new') },
  ],
  [
    'turning rotation off keeps the previous login until its time is up',
    [{ current: alternate, previous: before }, 13, never],
    { current: alternate, previous: before },
  ],
  [
    'with rotation off, the previous login ends when its time is up',
    [{ current: alternate, previous: before }, 14, never],
    { current: alternate },
  ],
  [
    'a longer period extends the previous login',
    [{ current: alternate, previous: before }, 30, { periodMs: 30 * DAY_MS }],
    { current: alternate, previous: before },
  ],
  [
    'a request rotates',
    [{ current: own, request: 'a' }, 1, { request: 'b' }],
    { current: own, next: login('r.alt', 'new'), request: 'b' },
  ],
  [
    'a request rotates only once',
    [{ current: own, request: 'b' }, 1, { request: 'b' }],
    { current: own, request: 'b' },
  ],
  ['removing a request does not rotate', [{ current: own, request: 'b' }, 1], { current: own, request: 'b' }],
  [
    'the published login survives the loss of the stored logins',
    [undefined, 7, { published: { name: 'r.alt', password: 'two' }, request: 'b' }],
    { current: { ...alternate, id: 'new' }, request: 'b' },
  ],
  ['a missing passwordSecret gives a new role no login', [undefined, 0, external()], {}],
  [
    'a missing passwordSecret leaves an existing role its password',
    [{ current: own }, 99, external()],
    { current: own },
  ],
  [
    "an external password goes to the role's own login",
    [{ current: alternate, previous: before }, 8, external('theirs')],
    { current: alternate, next: followed },
  ],
  [
    'an external password is never rotated',
    [{ current: own }, 99, external('one')],
    { current: { ...own, external: true } },
  ],
  [
    'an external password that is reverted in time is not published',
    [{ current: own, next: followed }, 1, external('one')],
    { current: { ...own, external: true } },
  ],
  [
    'the period starts again if the Secret still holds the previous login at its end',
    [{ current: alternate, previous: before }, 15, { published: own }],
    { current: { ...alternate, since: day(15) }, previous: { ...before, until: day(22) } },
  ],
  [
    'giving up an external password is a rotation',
    [{ current: { ...own, external: true } }, 1, never],
    { current: { ...own, external: true }, next: login('r.alt', 'new') },
  ],
])('rotation: %s', (_, given, expected) => expect(step(...given)).toEqual(expected));

test('in any order of steps, the published password works, and keeps working for a period after it is replaced', () => {
  const actions = fc.array(fc.constantFrom('decide', 'decide', 'apply', 'publish', 'wait'), {
    minLength: 80,
    maxLength: 200,
  });
  let rotations = 0;
  const property = fc.property(actions, (steps) => {
    let [now, count] = [0, 0];
    let logins: RoleLogins | undefined;
    let inServer: string[] = [];
    let published: RoleLogins['current'];
    let former: { id: string; until: number } | undefined;
    for (const action of steps) {
      if (action === 'wait') now += 3 * DAY_MS;
      if (action === 'apply')
        inServer = listLoginsInUse({ format: 1, roles: logins ? [logins] : [] }).map(({ id }) => id);
      if (action === 'publish' && logins?.current && logins.current.id !== published?.id) {
        former = published && { id: published.id, until: Date.parse(logins.current.since) + WEEK_MS };
        rotations += Number(former !== undefined);
        published = logins.current;
      }
      if (action === 'decide') {
        const random = () => ({ id: `${++count}`, password: `${count}` });
        const moment = { now: new Date(now), periodMs: WEEK_MS, request: undefined, random };
        logins = advanceLogins(logins, { role: 'r', published }, { ...moment, works: (id) => inServer.includes(id) });
      }
      if (published) expect(inServer).toContain(published.id);
      if (former && now < former.until) expect(inServer).toContain(former.id);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 50, endOnFailure: true });
  expect(rotations).toBeGreaterThan(50);
});
