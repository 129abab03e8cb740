import type { AuditReport } from '../../../lib/api/wire/audit';
import type { Configuration, FeatureParameters, ParameterInput } from '../../postgres/config/configuration';
import type { Parameters } from '../../postgres/config/settings';

const AUDITED = { pgaudit: 'ddl, role, write', log_statement: 'mod' } as const;

/** A denied privilege is an ERROR, and for the server's log these levels rank above that. */
const ABOVE_ERROR = /^(log|fatal|panic)$/i;
const ANY = /^/;

/** They are written only where the spec has them, since an older pgaudit complains of a setting that it lacks. */
const SILENCERS: [name: string, harmful: RegExp, instead: string][] = [
  ['log_min_messages', ABOVE_ERROR, 'warning'],
  ['log_min_error_statement', ABOVE_ERROR, 'error'],
  ['pgaudit.log_level', ANY, 'log'],
  ['pgaudit.log_statement', ANY, 'on'],
];

const SETTINGS = { pgaudit: 'pgaudit.log', log_statement: 'log_statement' } as const;

/** A library is loaded only at a start. Until then, the statement log stands in for pgaudit. */
export function getAuditMethod(loadedLibraries: readonly string[]): AuditReport['method'] {
  return loadedLibraries.includes('pgaudit') ? 'pgaudit' : 'log_statement';
}

export function buildAuditParameters({ config, parameters, loadedLibraries }: ParameterInput): FeatureParameters {
  if (!config.audit) return {};
  const method = getAuditMethod(loadedLibraries);
  return { defaults: { [SETTINGS[method]]: AUDITED[method] }, overrides: audible(parameters), libraries: ['pgaudit'] };
}

export function describeAudit({
  parameters,
  libraries,
  loadedLibraries,
}: Configuration): Pick<AuditReport, 'method' | 'statements' | 'awaitsRestart'> {
  const method = getAuditMethod(loadedLibraries);
  const awaitsRestart = libraries.includes('pgaudit') && method !== 'pgaudit';
  return { method, statements: valueOf(parameters, SETTINGS[method]) ?? AUDITED[method], awaitsRestart };
}

function valueOf(parameters: Parameters, setting: string): string | undefined {
  return Object.entries(parameters)
    .findLast(([name]) => name.toLowerCase() === setting)?.[1]
    .toString();
}

/** Takes back those of the spec's parameters that would keep records from the audit log. */
function audible(parameters: Parameters): Parameters {
  const silencing = SILENCERS.filter(([name, harmful]) => {
    const value = valueOf(parameters, name);
    return value !== undefined && harmful.test(value);
  });
  return { log_connections: 'on', ...Object.fromEntries(silencing.map(([name, , instead]) => [name, instead])) };
}
