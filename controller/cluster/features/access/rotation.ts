import { alternateLogin, APP_ROLE } from '../../../../lib/api/v1/cluster/access-names';
import type { Login, RoleLogins } from '../../../../lib/api/wire/logins';

/** How long the previous credentials work where no period is set. */
const GRACE_MS = 7 * 24 * 60 * 60_000;

export interface RoleFacts {
  readonly role: string;
  /** This is set if the role has a `passwordSecret`. The password is missing while that Secret cannot be read. */
  readonly external?: { readonly password?: string };
  /** The login in the role's Secret, unless that Secret is gone or edited. */
  readonly published?: Pick<Login, 'name' | 'password'>;
}

export interface RotationContext {
  readonly now: Date;
  /** The time between two rotations. `undefined` means never. */
  readonly periodMs: number | undefined;
  /** Each new value asks for one rotation. */
  readonly request: string | undefined;
  /** Whether every instance that serves lets this login in. */
  works(id: string): boolean;
  random(): Pick<Login, 'id' | 'password'>;
}

/**
 * Advances a role's passwords by one step. A generated password is set on the login that the role's Secret does not
 * name, and is published only once it works, so the Secret always holds working credentials.
 */
export function advanceLogins(stored: RoleLogins | undefined, facts: RoleFacts, context: RotationContext): RoleLogins {
  const logins = expirePreviousLogin(
    promoteNextLogin(stored ?? buildInitialLogins(facts, context), context),
    facts,
    context,
  );
  return facts.external
    ? followExternalPassword(logins, facts.external.password, context)
    : rotateIfDue(logins, facts, context);
}

export function getRotationTime({ current }: RoleLogins, periodMs: number | undefined): number | undefined {
  return current && !current.external && periodMs !== undefined ? Date.parse(current.since) + periodMs : undefined;
}

/**
 * Returns when the previous login ends. A shorter period never brings that time forward, and a longer one extends it.
 */
export function getPreviousLoginEnd(
  { current, previous }: RoleLogins,
  periodMs: number | undefined,
): number | undefined {
  return previous && Math.max(Date.parse(previous.until), current ? Date.parse(current.since) + (periodMs ?? 0) : 0);
}

/**
 * A published login stays in force, even for a role that is declared again. `app` gets its password at once, since a
 * new database is created with it.
 */
function buildInitialLogins({ role, external, published }: RoleFacts, context: RotationContext): RoleLogins {
  const { now, request } = context;
  if (!published && role !== APP_ROLE) return { role, request };
  const fresh = context.random();
  const login = published ?? { name: role, password: external?.password ?? fresh.password };
  return { role, request, current: { ...login, id: fresh.id, since: now.toISOString() } };
}

function promoteNextLogin(logins: RoleLogins, context: RotationContext): RoleLogins {
  const { role, request, current, next, previous } = logins;
  if (!next || !context.works(next.id)) return logins;
  const until = getPeriodEnd(context);
  const replaced = current && current.name !== next.name ? current : undefined;
  return {
    role,
    request,
    current: { ...next, since: context.now.toISOString() },
    previous: replaced ? { name: replaced.name, password: replaced.password, id: replaced.id, until } : previous,
  };
}

function expirePreviousLogin(logins: RoleLogins, { published }: RoleFacts, context: RotationContext): RoleLogins {
  const { current, previous } = logins;
  if (!previous || (getPreviousLoginEnd(logins, context.periodMs) ?? 0) > context.now.getTime()) return logins;
  if (!current || published?.name !== previous.name) return { ...logins, previous: undefined };
  // The role's Secret was never brought up to date, so its readers have not had their period.
  const since = context.now.toISOString();
  return { ...logins, current: { ...current, since }, previous: { ...previous, until: getPeriodEnd(context) } };
}

function getPeriodEnd({ now, periodMs = GRACE_MS }: RotationContext): string {
  return new Date(now.getTime() + periodMs).toISOString();
}

/**
 * An external password always goes on the role's own login, since applications may read the same Secret and know no
 * other name.
 */
function followExternalPassword(given: RoleLogins, password: string | undefined, context: RotationContext): RoleLogins {
  const logins = { ...given, request: context.request };
  const { role, current, next } = logins;
  const fits = (login: Login): boolean => login.name === role && login.password === password;
  if (password === undefined || (next && fits(next))) return logins;
  if (current && fits(current)) return { ...logins, current: { ...current, external: true }, next: undefined };
  return withNextLogin(logins, { name: role, password, id: context.random().id, external: true });
}

function rotateIfDue(logins: RoleLogins, { published }: RoleFacts, context: RotationContext): RoleLogins {
  const { role, current, next } = logins;
  const { request = logins.request } = context;
  if (next) return next.external ? { ...logins, next: undefined } : logins;
  if (!current) return withNextLogin({ ...logins, request }, { name: role, ...context.random() });
  const due = (getRotationTime(logins, context.periodMs) ?? Infinity) <= context.now.getTime();
  // Until the role's Secret has caught up, its readers hold the login that would be given the new password.
  if (!(due || current.external || request !== logins.request) || published?.password !== current.password) {
    return logins;
  }
  return withNextLogin(
    { ...logins, request },
    { name: current.name === role ? alternateLogin(role) : role, ...context.random() },
  );
}

function withNextLogin(logins: RoleLogins, next: Login): RoleLogins {
  return { ...logins, next, previous: logins.previous?.name === next.name ? undefined : logins.previous };
}
