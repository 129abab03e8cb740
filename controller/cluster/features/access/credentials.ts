import { Secret } from '../../../../kube/resources';
import type { InstanceView } from '../../../../lib/api/derive/instances';
import { parseDuration } from '../../../../lib/api/schema/time';
import type { RoleSpec } from '../../../../lib/api/v1/cluster/access';
import { roleSecretName, ROTATE_ANNOTATION } from '../../../../lib/api/v1/cluster/access-names';
import { getRotationPeriodMs } from '../../../../lib/api/v1/cluster/backup';
import { certificatesDigest } from '../../../../lib/api/wire/access';
import { INSTANCE_SECRET_KEYS, instanceSecretName } from '../../../../lib/api/wire/instance';
import type { InstanceReport } from '../../../../lib/api/wire/instance-report';
import type { StoredLogins } from '../../../../lib/api/wire/logins';
import { publishedLogin } from '../../../shared/client-secrets';
import { readSecret } from '../../../shared/secrets';
import { authorityName, childMetadata } from '../../model/names';
import type { Plan } from '../../model/plan';
import { child, type Run } from '../../model/run';
import { ensureAuthority, type KeyPair } from './certificates';
import { declaredRoles } from './config';
import { type Identities, nextIdentities } from './identities';
import { buildInstanceSecret, identitiesOf, ledgerOf, loginBeforeLedger } from './instance-secret';
import { randomLogin } from './passwords';
import { buildRoleSecret } from './role-secret';
import { type Moment, nextLogins, type RoleFacts } from './rotation';
import type { Identity } from './trust';

const RETAINED = { retain: true };

/** The credentials that something other than the controller maintains. */
interface Supplied {
  /** The passwords of the roles that have a `passwordSecret`, by role. */
  readonly passwords: ReadonlyMap<string, RoleFacts['external']>;
  readonly issued: Identity | undefined;
}

export interface Credentials extends Identities {
  readonly ledger: StoredLogins;
}

/**
 * Reconciles the CA and the Secret that agents read. Each step is one write, over the version that it was decided on.
 */
export async function reconcileInstanceSecret(
  run: Run,
  plan: Plan,
  instances: readonly InstanceView[],
  { passwords, issued }: Supplied,
): Promise<Credentials | undefined> {
  const authority = await reconcileAuthority(run, plan);
  const moment: Moment = {
    now: new Date(),
    periodMs: getRotationPeriodMs(plan.spec.security.authentication.passwordRotation),
    request: run.object.metadata.annotations?.[ROTATE_ANNOTATION],
    works: (id) => everywhere(instances, ({ access }) => access?.logins.includes(id)),
    random: randomLogin,
  };
  const served = plan.reachedVersion !== undefined;
  const roleSecrets = new Map(
    declaredRoles(plan.spec).map(({ name }) => [name, child(run, Secret, roleSecretName(plan.name, name))]),
  );
  let step: { before: Partial<Credentials>; after: Credentials } | undefined;
  const build = async (existing: Secret | undefined): Promise<Secret> => {
    const before = { ...identitiesOf(existing, moment.now), ledger: ledgerOf(existing) };
    const digest = certificatesDigest(existing?.data ?? {});
    const serving = instances.filter(({ ready }) => ready);
    const authorities = readSecret(existing, INSTANCE_SECRET_KEYS.serverCa);
    const pace = {
      now: moment.now,
      confirmed: (serving.length > 0 || !served) && serving.every(({ report }) => report?.certificates === digest),
      published: [...roleSecrets.values()].every((secret) => !secret || readSecret(secret, 'ca.crt') === authorities),
      overlapMs: served ? parseDuration(plan.spec.networking.caOverlap) : 0,
    };
    const roles = [...roleSecrets].map(([role, secret]) => {
      const published = publishedLogin(secret, role) ?? loginBeforeLedger(existing, role);
      const stored = before.ledger?.roles.find((logins) => logins.role === role);
      return nextLogins(stored, { role, external: passwords.get(role), published }, moment);
    });
    const identities = await nextIdentities(plan, before, { authority, issued }, pace);
    step = { before, after: { ...identities, ledger: { format: 1, roles } } };
    return buildInstanceSecret(plan, step.after);
  };
  await run.children.update(Secret, { ...run.key, name: instanceSecretName(plan.name) }, build, RETAINED);
  if (step) announce(run, step.before, step.after);
  return step?.after;
}

function announce(run: Run, before: Partial<Credentials>, after: Credentials): void {
  const note = (reason: string, message: string): void => run.event('Normal', reason, message);
  if (after.server.certificate !== before.server?.certificate) {
    note('CertificateIssued', `The server has a new certificate, in ${instanceSecretName(run.key.name)}.`);
  }
  for (const { role, current } of after.ledger.roles) {
    const was = before.ledger?.roles.find((logins) => logins.role === role)?.current;
    if (!current || current.id === was?.id) continue;
    const message = `The Secret ${roleSecretName(run.key.name, role)} holds the login ${current.name}`;
    note(was ? 'PasswordChanged' : 'PasswordPublished', `${message}${was ? ', with a new password' : ''}.`);
  }
  for (const { role } of before.ledger?.roles ?? []) {
    if (after.ledger.roles.some((logins) => logins.role === role)) continue;
    note('RoleWithdrawn', `The role ${role} loses its login. What it owns stays, and so does its Secret.`);
  }
}

async function reconcileAuthority(run: Run, plan: Plan): Promise<KeyPair> {
  const name = authorityName(plan.name);
  const { certificate, key } = INSTANCE_SECRET_KEYS;
  let replaced = false;
  const build = async (existing: Secret | undefined): Promise<Secret> => {
    const stored = { certificate: readSecret(existing, certificate), key: readSecret(existing, key) };
    const pair = await ensureAuthority(plan, stored, new Date());
    replaced = pair.key !== stored.key;
    return { metadata: childMetadata(plan, name), stringData: { [certificate]: pair.certificate, [key]: pair.key } };
  };
  const stored = await run.children.update(Secret, { name, namespace: plan.namespace }, build, RETAINED);
  if (replaced && child(run, Secret, instanceSecretName(plan.name))) {
    run.event('Warning', 'AuthorityReplaced', `${name} was gone or damaged. Clients that verify need the new ca.crt.`);
  }
  return { certificate: readSecret(stored, certificate) ?? '', key: readSecret(stored, key) ?? '' };
}

/**
 * Copies a login from the instance Secret to the role's Secret. Nothing is written while the instance Secret is missing
 * or edited, since the role's Secret may hold the only working password.
 */
export async function reconcileRoleSecret(run: Run, plan: Plan, role: RoleSpec): Promise<void> {
  const instance = child(run, Secret, instanceSecretName(plan.name));
  const login = ledgerOf(instance)?.roles.find((logins) => logins.role === role.name)?.current;
  const authorities = readSecret(instance, INSTANCE_SECRET_KEYS.serverCa);
  if (login && authorities) await run.children.apply(Secret, buildRoleSecret(plan, role, login, authorities), RETAINED);
}

/** Whether a primary serves, and `holds` is true of the report of every ready instance. */
export function everywhere(instances: readonly InstanceView[], holds: (report: InstanceReport) => unknown): boolean {
  const serving = instances.filter(({ ready }) => ready);
  return serving.some(({ role }) => role === 'primary') && serving.every(({ report }) => report && holds(report));
}
