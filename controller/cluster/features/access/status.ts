import { timestamp } from '../../../../kube/objects';
import { ACCESS_WAITS } from '../../../../lib/api/derive/health';
import type { InstanceView } from '../../../../lib/api/derive/instances';
import { findCondition } from '../../../../lib/api/schema/conditions';
import type { CertificateStatus, RoleStatus } from '../../../../lib/api/v1/cluster/access';
import { roleSecretName } from '../../../../lib/api/v1/cluster/access-names';
import { getRotationPeriodMs } from '../../../../lib/api/v1/cluster/backup';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import type { AccessProblem } from '../../../../lib/api/wire/access';
import type { StoredLogins } from '../../../../lib/api/wire/logins';
import type { Observation } from '../../../runtime';
import { readCertificateFacts } from '../../../runtime/x509/inspect';
import type { Plan } from '../../model/plan';
import type { Transition } from '../../model/status';
import { type Credentials, everywhere } from './credentials';
import { previousEndsAt, rotatesAt } from './rotation';

const APPLIED = 'AccessApplied';
const CERTIFICATE = 'CertificateCurrent';
const CLIENTS = 'ClientsAdmitted';
export const ACCESS_CONDITIONS = [APPLIED, CERTIFICATE, CLIENTS];

/** What a run has found out. Whatever is missing here, as during a pause, stays in the status as it was. */
export interface AccessOutcome {
  credentials?: Credentials;
  passwordProblems?: readonly AccessProblem[];
  secretProblems?: readonly AccessProblem[];
  issuerProblem?: AccessProblem;
  /** The name of the Certificate, or null once there is known to be none. */
  request?: string | null;
  clientProblems?: readonly AccessProblem[];
}

interface AccessFindings {
  readonly conditions: Observation[];
  readonly status: Pick<ClusterStatus, 'roles' | 'certificate'>;
  /** This is set while declared roles or databases are being applied. */
  readonly progress?: Omit<Observation, 'type'>;
}

export function accessFindings(
  plan: Plan,
  instances: readonly InstanceView[],
  outcome: AccessOutcome,
  before: ClusterStatus | undefined,
): AccessFindings {
  const { credentials, passwordProblems = [], secretProblems = [], clientProblems } = outcome;
  const { clients, roles, databases } = plan.spec;
  const request = outcome.request === undefined ? before?.certificate?.request : (outcome.request ?? undefined);
  const applied =
    credentials && accessApplied(plan, instances, credentials.ledger, [...passwordProblems, ...secretProblems]);
  const admitted = clientProblems && verdict(CLIENTS, clientProblems, 'Admitted', 'Every client has its Secret.');
  const conditions = [
    applied ?? findCondition(before?.conditions, APPLIED),
    credentials
      ? certificateCurrent(credentials, outcome.issuerProblem)
      : findCondition(before?.conditions, CERTIFICATE),
    clients.length > 0 ? (admitted ?? findCondition(before?.conditions, CLIENTS)) : undefined,
  ];
  const declares = roles.length + databases.length > 0;
  return {
    conditions: conditions.filter((condition) => condition !== undefined),
    status: credentials
      ? { roles: roleStatuses(plan, credentials.ledger), certificate: { ...certificateStatus(credentials), request } }
      : { roles: before?.roles, certificate: before?.certificate },
    progress: declares && applied?.reason === 'ApplyingAccess' ? { ...applied, status: true } : undefined,
  };
}

function verdict(type: string, problems: readonly AccessProblem[], reason: string, message: string): Observation {
  const [first] = problems;
  if (!first) return { type, status: true, reason, message };
  return { type, status: false, reason: first.reason, message: problems.map((each) => each.message).join('\n') };
}

function accessApplied(
  { generation }: Plan,
  instances: readonly InstanceView[],
  ledger: StoredLogins,
  ownProblems: readonly AccessProblem[],
): Observation {
  const primary = instances.find(({ role, ready }) => role === 'primary' && ready);
  const report = primary?.report?.access?.generation === generation ? primary.report.access : undefined;
  const problems = [...ownProblems, ...(report?.problems ?? [])];
  const wait = problems.length === 0 && accessWait(instances, ledger, primary, report !== undefined);
  return verdict(APPLIED, wait ? [wait] : problems, 'Applied', 'Every role, database and extension is as declared.');
}

/** @param reported Whether the primary has reported on this generation of the spec. */
function accessWait(
  instances: readonly InstanceView[],
  ledger: StoredLogins,
  primary: InstanceView | undefined,
  reported: boolean,
): AccessProblem | undefined {
  // Every agent that is new enough to manage roles reports its certificates along with its version.
  const outdated = instances.find(({ ready, report }) => ready && report?.version && !report.certificates);
  if (outdated) {
    const message = `${outdated.name} keeps only the role app until the rolling restart brings it the new agent.`;
    return { reason: 'AgentOutdated', message };
  }
  if (!primary) return { reason: 'WaitingForPrimary', message: 'Roles and databases are made once a primary serves.' };
  if (!reported)
    return { reason: 'ApplyingAccess', message: `Waiting for ${primary.name} to apply roles and databases.` };
  const works = (id = ''): boolean => everywhere(instances, ({ access }) => access?.logins.includes(id));
  const unsettled = ledger.roles.filter(({ current, next }) => next ?? !works(current?.id)).map(({ role }) => role);
  if (unsettled.length === 0) return undefined;
  const message = `Waiting for every instance that serves to take the password of ${unsettled.join(', ')}.`;
  return { reason: 'ApplyingAccess', message };
}

function certificateCurrent({ switchAt }: Credentials, problem: AccessProblem | undefined): Observation {
  const waiting = switchAt !== undefined && {
    reason: 'AuthorityOverlap',
    message:
      `The server moves to a new authority from ${timeOf(switchAt)}, once every instance trusts it. Until then, give ` +
      "clients the ca.crt of their role's Secret, which holds both. spec.networking.caOverlap sets the wait.",
  };
  const problems = [problem, waiting].filter((each) => each !== undefined && each !== false);
  return verdict(CERTIFICATE, problems, 'Current', 'The server shows the certificate that the spec asks for.');
}

function roleStatuses({ name, spec }: Plan, { roles }: StoredLogins): RoleStatus[] {
  const periodMs = getRotationPeriodMs(spec.security.authentication.passwordRotation);
  return roles.map((logins) => ({
    name: logins.role,
    secret: roleSecretName(name, logins.role),
    login: logins.current?.name,
    passwordSince: timeOf(logins.current && Date.parse(logins.current.since)),
    nextRotation: timeOf(rotatesAt(logins, periodMs)),
    previousUntil: timeOf(previousEndsAt(logins, periodMs)),
  }));
}

function certificateStatus({ server, switchAt }: Credentials): CertificateStatus {
  const { issuer, notAfter } = readCertificateFacts(server.certificate);
  return { issuer: issuer.replaceAll('\n', ', '), notAfter: timestamp(new Date(notAfter)), switchAt: timeOf(switchAt) };
}

function timeOf(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : timestamp(new Date(ms));
}

export function accessTransitions(before: ClusterStatus | undefined, after: ClusterStatus): Transition[] {
  return ACCESS_CONDITIONS.flatMap((type) => {
    const now = findCondition(after.conditions, type);
    if (now?.status !== 'False' || ACCESS_WAITS.includes(now.reason)) return [];
    const isNews = now.reason !== findCondition(before?.conditions, type)?.reason;
    return isNews ? [{ type: 'Warning' as const, reason: now.reason, message: now.message }] : [];
  });
}
