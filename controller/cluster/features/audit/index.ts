import type { InstanceView } from '../../../../lib/api/derive/instances';
import { findCondition } from '../../../../lib/api/schema/conditions';
import type { AuditStatus } from '../../../../lib/api/v1/cluster/audit';
import type { ResolvedClusterSpec } from '../../../../lib/api/v1/cluster/kind';
import type { PlatformSettings } from '../../../../lib/api/v1/platform/settings';
import type { AuditConfig, AuditReport } from '../../../../lib/api/wire/audit';
import type { ConditionState, Observation } from '../../../runtime';
import type { ClusterFeature } from '../../model/feature';
import type { Plan } from '../../model/plan';
import { hasFeatureFailed } from '../../model/reports';
import { buildConditionEvent, withOrder } from '../../model/status';

/** If no syslog receiver is known, records are still kept, on standard output. The status reports that. */
function buildAuditConfig(
  { security: { audit } }: ResolvedClusterSpec,
  platform: Pick<PlatformSettings, 'syslogAddress'>,
): AuditConfig | undefined {
  if (!audit.enabled) return undefined;
  return audit.logDestination === 'syslog' ? { syslogAddress: audit.syslogAddress ?? platform.syslogAddress } : {};
}

const AUDITING = 'Auditing';

type AuditPlan = Pick<Plan, 'spec' | 'audit'>;

const PGAUDIT_CLASSES = ['read', 'write', 'function', 'role', 'ddl', 'misc', 'misc_set'];
const PGAUDIT_CLASS = new RegExp(`^\\s*(-?(${PGAUDIT_CLASSES.join('|')}|all|none))?\\s*$`, 'i');

/** Builds `status.audit` and the condition `Auditing` from the agents' reports. */
export function buildAuditFindings(
  plan: AuditPlan,
  instances: readonly InstanceView[],
): { status?: AuditStatus; conditions: Observation[] } {
  if (!plan.audit) return { conditions: [] };
  const reporting = instances.flatMap(({ name, role, report }) =>
    report?.audit ? [{ name, role, ...report.audit }] : [],
  );
  const leading = reporting.find(({ role }) => role === 'primary') ?? reporting[0];
  const status = {
    method: leading?.method,
    statements: leading?.statements,
    destination: plan.audit.syslogAddress ?? 'stdout',
    dropped: reporting.reduce((sum, { dropped }) => sum + dropped, 0),
  };
  const state =
    findAddressProblem(plan) ??
    findDeliveryProblem(plan, reporting) ??
    findFailedAgent(instances) ??
    describeRecording(leading, status.destination);
  return { status, conditions: [{ type: AUDITING, ...state }] };
}

function findAddressProblem({ spec, audit }: AuditPlan): ConditionState | undefined {
  const { logDestination, syslogAddress } = spec.security.audit;
  if (logDestination === 'syslog' && !audit?.syslogAddress) {
    const message =
      'Records go to stdout, since the platform has no syslog receiver. Set spec.security.audit.syslogAddress.';
    return { status: false, reason: 'NoSyslogAddress', message };
  }
  if (logDestination === 'stdout' && syslogAddress !== undefined) {
    const message =
      'Records go to stdout, and not to spec.security.audit.syslogAddress. Set logDestination to syslog, or remove the address.';
    return { status: false, reason: 'SyslogAddressUnused', message };
  }
  return undefined;
}

function findDeliveryProblem(
  { spec, audit }: AuditPlan,
  reports: (AuditReport & { name: string })[],
): ConditionState | undefined {
  const failing = reports.find(({ error }) => error !== undefined);
  if (!failing) return undefined;
  const policy = spec.security.audit.syslogAddress
    ? ", and that the tenant's network.allowTo or network.egress allows it"
    : '';
  const message =
    `${failing.name} cannot send to ${audit?.syslogAddress}: ${failing.error}. Records wait in a buffer, and go to ` +
    `stdout once that is full. Check that the receiver takes syslog over TCP${policy}.`;
  return { status: false, reason: 'SyslogUnreachable', message };
}

/** The reports of the other instances must not pass for that of an agent whose audit log has never started. */
function findFailedAgent(instances: readonly InstanceView[]): ConditionState | undefined {
  const failed = instances.find(({ report }) => !report?.audit && hasFeatureFailed(report, 'audit'));
  return (
    failed && { status: false, reason: 'Starting', message: `${failed.name} has not reported on its audit log yet.` }
  );
}

function describeRecording(report: AuditReport | undefined, destination: string): ConditionState {
  if (!report) return { status: false, reason: 'Starting', message: 'No instance has reported on its audit log yet.' };
  const { method, statements, awaitsRestart } = report;
  const classes = statements.split(',');
  if (method === 'pgaudit' && !classes.every((name) => PGAUDIT_CLASS.test(name))) {
    const message = `pgaudit refuses "${statements}". Set pgaudit.log in spec.parameters to classes such as "read, write, ddl".`;
    return { status: false, reason: 'UnknownClass', message };
  }
  if (selectsNothing(classes)) {
    const setting = method === 'pgaudit' ? 'pgaudit.log' : 'log_statement';
    return {
      status: false,
      reason: 'NoStatements',
      message: `No statement is recorded. Remove ${setting} from spec.parameters.`,
    };
  }
  if (method === 'pgaudit') return { status: true, reason: 'Pgaudit', message: `pgaudit records to ${destination}.` };
  const why = awaitsRestart ? 'until a restart loads pgaudit' : 'since the image has no pgaudit';
  return {
    status: true,
    reason: 'StatementLog',
    message: `PostgreSQL's statement log records to ${destination}, ${why}.`,
  };
}

/** A class with a minus takes away from those before it. */
function selectsNothing(classes: readonly string[]): boolean {
  const selected = new Set<string>();
  for (const entry of classes.map((name) => name.trim().toLowerCase())) {
    const name = entry.replace(/^-/, '');
    for (const each of name === 'all' ? PGAUDIT_CLASSES : [name]) {
      if (name !== entry) selected.delete(each);
      else if (!['', 'none'].includes(each)) selected.add(each);
    }
  }
  return selected.size === 0;
}

/** The audit log: where the agents send its records, and whether those arrive. */
export const auditFeature: ClusterFeature = {
  name: 'audit',
  statusFields: ['audit'],
  conditionTypes: [AUDITING],
  configOrder: 10,
  plan: ({ plan, settings }) => ({ audit: buildAuditConfig(plan.spec, settings) }),
  instanceConfig: ({ plan }) => ({ audit: plan.audit }),
  status({ plan, instances }) {
    const { status, conditions } = buildAuditFindings(plan, instances);
    return { status: { audit: status }, conditions };
  },
  events(before, after) {
    const auditing = findCondition(after.conditions, AUDITING);
    if (!auditing || ['Starting', findCondition(before?.conditions, AUDITING)?.reason].includes(auditing.reason))
      return [];
    const works = auditing.status === 'True';
    return withOrder(
      50,
      buildConditionEvent(works ? 'Normal' : 'Warning', works ? AUDITING : 'AuditFailing', auditing),
    );
  },
};
