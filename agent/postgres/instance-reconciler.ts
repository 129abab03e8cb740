import { messageOf } from '../../kube/errors';
import { pause } from '../../kube/retry';
import type { InstanceConfig, RestartRequest } from '../../lib/api/wire/instance-config';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import { podOf } from '../../lib/api/wire/record';
import type { State } from '../failover/protocol/state';
import { recordOf } from '../failover/protocol/view';
import { AccessKeeper } from '../features/access/keeper';
import { CollationMonitor } from '../features/collations/monitor';
import { parseDeclaredLimit, SessionMemoryLimit } from '../features/memory/session-limit';
import { exporterPassword, ExporterRole } from '../features/monitoring/exporter-login';
import type { Credentials } from '../runtime/credentials';
import type { Log } from '../runtime/log';
import type { Database } from './database';
import { demoteForeignRoles } from './foreign-roles';
import { keepInheritedLogins } from './inherited-logins';
import type { Instance } from './instance';
import { findPendingRestart } from './pending-restart';
import { findPreparedExcess } from './prepared-transactions';
import { adoptRoles } from './roles';
import type { Session } from './session';
import { isOn, slotLimitBytes } from './settings';
import { applySlotStep, readSlots, slotName, slotSteps } from './slots';

const INTERVAL_MS = 5000;

const SERVER_QUERY = `
  select standby, split_part(current_setting('server_version'), ' ', 1) as version,
    to_char(pg_postmaster_start_time() at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') as "startedAt",
    (case when standby then pg_last_wal_replay_lsn() else pg_current_wal_flush_lsn() end - '0/0')::float8 as position,
    (select (redo_lsn - '0/0')::float8 from pg_control_checkpoint()) as redo,
    case when standby then pg_is_wal_replay_paused() else false end as paused
  from pg_is_in_recovery() as standby`;

/** The part of a report that comes from the server and its configuration, not from the protocol. */
export type ServerFacts = Pick<
  InstanceReport,
  | 'version'
  | 'startedAt'
  | 'generation'
  | 'pendingRestart'
  | 'primaryFirst'
  | 'readOnly'
  | 'configurationError'
  | 'access'
  | 'collations'
  | 'certificates'
>;

interface ServerRow {
  standby: boolean;
  version: string;
  startedAt: string;
  position: number;
  redo: number;
  paused: boolean;
}

/** The chores that no invariant rests on: configuration, roles, and slots. */
export class InstanceReconciler {
  /** Called again and again, for as long as the server that the request names is running. */
  onRestartRequest: (request: RestartRequest) => void = () => undefined;
  private readonly instance: Instance;
  private readonly session: Session;
  private readonly access: AccessKeeper;
  private readonly collations: CollationMonitor;
  private readonly exporterRole = new ExporterRole();
  private readonly memoryLimit: SessionMemoryLimit;
  private observed: ServerFacts = { generation: 0, pendingRestart: [] };
  private wanted: { config: InstanceConfig; credentials: Credentials } | undefined;
  private wake = new AbortController();

  constructor(
    database: Database,
    /** There is none while the cluster is a standby. */
    private readonly state: () => State | undefined,
    private readonly log: Log,
  ) {
    this.instance = database.instance;
    this.session = this.instance.newSession();
    this.memoryLimit = new SessionMemoryLimit(this.instance.configuration.memoryBytes);
    this.access = new AccessKeeper(this.instance, () => {
      this.observed = { ...this.observed, access: this.access.report };
    });
    this.collations = new CollationMonitor(this.instance);
    void this.loop();
  }

  /** A refusal shows at once, so that the controller hears of it before this instance is ready again. */
  get facts(): ServerFacts {
    const { refusal } = this.instance.configuration.spec;
    return refusal === undefined ? this.observed : { ...this.observed, configurationError: refusal };
  }

  configure(config: InstanceConfig, credentials: Credentials): void {
    this.wanted = { config, credentials };
    this.soon();
  }

  soon(): void {
    this.wake.abort();
    this.access.soon();
  }

  private async loop(): Promise<never> {
    for (;;) {
      await pause(INTERVAL_MS, this.wake.signal);
      this.wake = new AbortController();
      await this.attempt('configure PostgreSQL', () => this.applyConfiguration());
      if (this.instance.server.ready) await this.attempt('look after PostgreSQL', (signal) => this.lookAfter(signal));
    }
  }

  private async attempt(what: string, chore: (signal: AbortSignal) => Promise<void>): Promise<void> {
    try {
      await chore(AbortSignal.timeout(30_000));
    } catch (error) {
      if (this.instance.server.ready) this.log.warn({ error: messageOf(error) }, `Could not ${what}`);
    }
  }

  private async applyConfiguration(): Promise<void> {
    const { wanted } = this;
    if (!wanted) return;
    await this.instance.configuration.update(wanted.config, wanted.credentials);
    this.instance.server.reload();
    this.log.debug({ generation: wanted.config.generation }, 'Wrote the configuration of PostgreSQL');
    this.access.soon();
    // A new session starts after the reload, and so sees its result.
    this.session.close();
    if (this.wanted === wanted) this.wanted = undefined;
  }

  private async lookAfter(signal: AbortSignal): Promise<void> {
    const { session } = this;
    const { configuration } = this.instance;
    const server = await session.row<ServerRow>(SERVER_QUERY, signal);
    const declaredLimit = parseDeclaredLimit(configuration.spec.inForce);
    const { pid } = this.instance.server;
    if (pid !== undefined) {
      await this.attempt("limit the sessions' memory", () =>
        this.memoryLimit.keep(pid, declaredLimit.bytes, session, signal),
      );
    }
    await this.attempt('keep the slots', () => this.keepSlots(server, signal));
    if (!server.standby) {
      await this.keepRoles(signal);
      await this.attempt("keep the exporter's role", () => this.keepExporterRole(signal));
    }
    this.collations.checkIfDue(server);
    // Replay pauses when the primary has raised a setting that standbys must match. Going on ends the server, which
    // then starts with the higher value.
    if (server.paused) await session.query('select pg_wal_replay_resume()', signal);
    const pending = await findPendingRestart(this.instance, session, signal);
    const excess = await findPreparedExcess(this.instance, pending.pendingRestart, session, signal);
    // A server that was started meanwhile has proven nothing yet.
    if (this.instance.server.pid !== pid) return;
    await configuration.spec.prove(pending.pendingRestart.length > 0);
    this.observed = {
      version: server.version,
      startedAt: server.startedAt,
      generation: configuration.config.generation,
      ...pending,
      readOnly: isOn(configuration.spec.inForce, 'default_transaction_read_only') || undefined,
      configurationError: excess ?? declaredLimit.error,
      access: this.access.report,
      collations: this.collations.report,
      certificates: configuration.credentials.certificatesDigest,
    };
    const { restart } = configuration.config;
    if (restart?.startedAt === server.startedAt && excess === undefined) this.onRestartRequest(restart);
  }

  /** A standby cluster that was promoted has only the roles and databases of its source. */
  private async keepRoles(signal: AbortSignal): Promise<void> {
    const { volume, configuration } = this.instance;
    const { appPassword } = configuration.credentials;
    if (await volume.hasForeignRoles()) {
      const roles = await demoteForeignRoles(this.session, signal);
      if (roles.length > 0) this.log.warn({ roles }, 'These roles can be the superuser no longer');
      await adoptRoles(this.session, appPassword, signal);
      await keepInheritedLogins(this.session, configuration.config, signal);
      await volume.markForeignRoles(false);
    }
  }

  private keepExporterRole(signal: AbortSignal): Promise<void> {
    const { config, credentials } = this.instance.configuration;
    return this.exporterRole.ensure(this.session, config.exporter ? exporterPassword(credentials) : undefined, signal);
  }

  private async keepSlots({ standby, position, redo }: ServerRow, signal: AbortSignal): Promise<void> {
    const state = this.state();
    if (!state) return;
    const { stored, source, me } = state;
    const record = recordOf(stored);
    if (!record) return;
    const flushedBy = (id: string): number | undefined =>
      id === record.candidate ? source?.position : source?.progress[id]?.flushed;
    const others = record.members.filter(({ id }) => id !== me.id);
    const peers = new Map(others.map(({ id }) => [slotName(podOf(id)), flushedBy(id)]));
    const limitBytes = slotLimitBytes(this.instance.configuration.config);
    const slots = await readSlots(this.session, signal);
    for (const step of slotSteps({ slots, peers, standby, position, redo, limitBytes })) {
      await applySlotStep(this.session, step, signal);
    }
  }
}
