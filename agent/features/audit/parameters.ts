import type { AuditReport } from '../../../lib/api/wire/audit';
import type { Configuration, FeatureParameters, ParameterInput } from '../../postgres/config/configuration';
import type { Parameters } from '../../postgres/config/settings';

const DEFAULT_STATEMENT_CLASSES = { pgaudit: 'ddl, role, write', log_statement: 'mod' } as const;

/**
 * A denied privilege is logged as an ERROR. In the server's log these levels rank above ERROR, and so would hide it.
 */
const ABOVE_ERROR = /^(log|fatal|panic)$/i;
const ANY_VALUE = /^/;

/**
 * The settings that could suppress audit records. Each is overridden only if the spec sets it, since an older pgaudit
 * complains about a setting that it does not know.
 */
const SUPPRESSING_SETTINGS: [name: string, harmful: RegExp, replacement: string][] = [
  ['log_min_messages', ABOVE_ERROR, 'warning'],
  ['log_min_error_statement', ABOVE_ERROR, 'error'],
  ['pgaudit.log_level', ANY_VALUE, 'log'],
  ['pgaudit.log_statement', ANY_VALUE, 'on'],
];

const METHOD_SETTINGS = { pgaudit: 'pgaudit.log', log_statement: 'log_statement' } as const;

/** PostgreSQL loads pgaudit only when it starts. Until then, `log_statement` stands in for it. */
export function getAuditMethod(loadedLibraries: readonly string[]): AuditReport['method'] {
  return loadedLibraries.includes('pgaudit') ? 'pgaudit' : 'log_statement';
}

export function buildAuditParameters({ config, parameters, loadedLibraries }: ParameterInput): FeatureParameters {
  if (!config.audit) return {};
  const method = getAuditMethod(loadedLibraries);
  return {
    defaults: { [METHOD_SETTINGS[method]]: DEFAULT_STATEMENT_CLASSES[method] },
    overrides: buildAuditOverrides(parameters),
    libraries: ['pgaudit'],
  };
}

export function describeAudit({
  parameters,
  libraries,
  loadedLibraries,
}: Configuration): Pick<AuditReport, 'method' | 'statements' | 'awaitsRestart'> {
  const method = getAuditMethod(loadedLibraries);
  const awaitsRestart = libraries.includes('pgaudit') && method !== 'pgaudit';
  return {
    method,
    statements: findParameter(parameters, METHOD_SETTINGS[method]) ?? DEFAULT_STATEMENT_CLASSES[method],
    awaitsRestart,
  };
}

function findParameter(parameters: Parameters, setting: string): string | undefined {
  return Object.entries(parameters)
    .findLast(([name]) => name.toLowerCase() === setting)?.[1]
    .toString();
}

/** Turns on the logging of connections, and overrides the spec's parameters that would suppress audit records. */
function buildAuditOverrides(parameters: Parameters): Parameters {
  const suppressing = SUPPRESSING_SETTINGS.filter(([name, harmful]) => {
    const value = findParameter(parameters, name);
    return value !== undefined && harmful.test(value);
  });
  return {
    log_connections: 'on',
    ...Object.fromEntries(suppressing.map(([name, , replacement]) => [name, replacement])),
  };
}
