import path from 'node:path';
import { preloadedExtensions } from '../../../lib/api/derive/parameters';
import type { AuditReport } from '../../../lib/api/wire/audit';
import type { InstanceConfig } from '../../../lib/api/wire/instance-config';
import { libraryFinder } from '../libraries';
import type { Parameters } from '../settings';

type Wish = Pick<InstanceConfig, 'audit'>;

/** The pipes that the log collector writes to: its records, and whatever else the server's processes print. */
export const LOG_FILES = { records: 'postgresql.csv', stray: 'postgresql.log' } as const;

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

/** The settings for PostgreSQL's log, and for the audit log that is drawn from it. */
export class LogParameters {
  readonly folder: string;
  private pgauditLoaded = false;
  private readonly hasLibrary = libraryFinder();
  private pgauditInstalled: boolean | undefined;

  constructor(
    runDir: string,
    private readonly major: number,
    private readonly findPgaudit: () => boolean,
  ) {
    this.folder = path.join(runDir, 'log');
  }

  /** A library is loaded only at a start. Until then, the statement log stands in for pgaudit. */
  get method(): AuditReport['method'] {
    return this.pgauditLoaded ? 'pgaudit' : 'log_statement';
  }

  starting(config: Wish): void {
    this.pgauditLoaded = this.wantsPgaudit(config);
  }

  /** The spec's `parameters` may override these. */
  defaults({ audit }: Wish): Parameters {
    return {
      ...(this.major >= 14 && { compute_query_id: 'on' }),
      ...(audit && { [this.auditSetting]: AUDITED[this.method] }),
    };
  }

  /** Only the collector keeps long messages of concurrent sessions apart, and only CSV is escaped in every version. */
  owned({ audit }: Wish, parameters: Parameters): Parameters {
    return {
      logging_collector: 'on',
      log_destination: 'csvlog',
      log_directory: this.folder,
      log_filename: LOG_FILES.stray,
      log_rotation_age: 0,
      log_rotation_size: 0,
      log_line_prefix: '',
      // It adds the function that logged a message, which tells an audit record from an imitation.
      log_error_verbosity: 'verbose',
      lc_messages: 'C',
      ...(audit && audible(parameters)),
    };
  }

  /** What the next start must preload, beside the extensions that a database declares. */
  libraries(config: Pick<InstanceConfig, 'audit' | 'advisor' | 'access'>): string[] {
    const declared = preloadedExtensions(config.access?.databases ?? []);
    const forAdvisor = config.advisor ? ['pg_stat_statements'].filter((name) => !declared.includes(name)) : [];
    return [...(this.wantsPgaudit(config) ? ['pgaudit'] : []), ...forAdvisor.filter(this.hasLibrary)];
  }

  /** @param parameters are the spec's, as far as they are in force. */
  describe(config: Wish, parameters: Parameters): Pick<AuditReport, 'method' | 'statements' | 'awaitsRestart'> {
    const { method, auditSetting } = this;
    const override = valueOf(parameters, auditSetting);
    const awaitsRestart = this.wantsPgaudit(config) && !this.pgauditLoaded;
    return { method, statements: override ?? AUDITED[method], awaitsRestart };
  }

  private get auditSetting(): string {
    return this.pgauditLoaded ? 'pgaudit.log' : 'log_statement';
  }

  private wantsPgaudit({ audit }: Wish): boolean {
    return audit !== undefined && (this.pgauditInstalled ??= this.findPgaudit());
  }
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
