import { randomBytes } from 'node:crypto';
import { linkPath } from '../../lib/api/wire/pooler';
import { memberId } from '../../lib/api/wire/record';
import type { Bootstrap } from '../bootstrap/bootstrap';
import { RecordStore } from '../failover/lease';
import { Peers } from '../failover/peers';
import { Gate } from '../failover/pooler-gate';
import type { Settings } from '../failover/protocol/io';
import { initialState, type State } from '../failover/protocol/state';
import { recordOf } from '../failover/protocol/view';
import { reportOf } from '../failover/report';
import { type Destination, routeWrites } from '../failover/routing';
import { FailoverRunner } from '../failover/runner';
import { Watchdog } from '../failover/watchdog';
import { Advisor } from '../features/advisor/advisor';
import type { Site } from '../upgrade/site';
import type { AuditTrail } from '../features/audit/audit-trail';
import { Backups } from '../features/backup/backups';
import type { StorageMonitor } from '../features/predictive/storage-monitor';
import { Upgrades } from '../features/upgrade/upgrades';
import type { Database } from '../postgres/database';
import type { InstanceReconciler } from '../postgres/instance-reconciler';
import type { Standby } from '../replica-cluster/standby';
import { sparingWarner } from '../runtime/log';
import { SecretWatch } from '../store/secret-watch';
import type { AgentPod } from './pod';

/** What is set up around PostgreSQL before the protocol runs. */
interface Parts {
  readonly site: Site;
  readonly database: Database;
  readonly upkeep: InstanceReconciler;
  readonly audit: AuditTrail;
  readonly lookout: StorageMonitor;
  readonly firstData: Bootstrap;
  readonly standby: Standby;
}

/** Starts the failover protocol, and the duties that follow from a role in it. */
export async function becomeMember(agentPod: AgentPod, parts: Parts): Promise<void> {
  const { environment, log, phase, ended, statusServer, metrics, client, marks, events } = agentPod;
  const { volume, inputs, config, credentials, lease } = agentPod;
  const { site, database, upkeep, audit, lookout, firstData, standby } = parts;
  const { cluster, namespace, pod, address, listenAddress } = environment;
  const { instance } = database;
  const { port } = instance.configuration.placement;
  const me = { id: memberId(pod, volume.id), address, port, boot: randomBytes(6).toString('hex') };
  const settings = (): Settings => ({
    ...config.value,
    paused: config.value.paused || lease.value.paused,
    shortage: lookout.space.shortage,
  });
  const copy = await volume.readRecord();

  const leads = (term: number): boolean => host.state.duty.kind === 'leading' && termOf(host.state) === term;
  const route = (term: number, destination: Destination): void =>
    void routeWrites(client, environment, term, destination, () => leads(term), log);

  const gate = new Gate(statusServer, linkPath(namespace, cluster));
  database.beforeShutdown = async (signal) => {
    const term = termOf(host.state);
    const busy = await gate.close(signal);
    if (signal.aborted) return;
    // This term is ending. Emptying the Service for the next one now gives the nodes more time to follow.
    if (term !== undefined) void routeWrites(client, environment, term + 1, 'nowhere', () => leads(term), log);
    if (busy === 0) return;
    events.record(
      'PoolerNotDrained',
      `${pod} hands over while ${busy} of the poolers may still have a transaction open.`,
    );
  };
  const warn = sparingWarner(log);
  const peers = new Peers(credentials.value.tls, {
    message: (message) => host.dispatch({ kind: 'message', message }),
    command: (command) => host.command(command),
    refused: (error) => warn('Refused a request on the peer port', error),
  });
  const watchdog = new Watchdog(environment.dataDir, (why) => {
    throw new Error(`The watchdog is gone: ${why}`);
  });
  const host: FailoverRunner = new FailoverRunner(initialState(me, settings(), copy, performance.now()), {
    store: new RecordStore(client, { namespace, name: cluster }),
    volume,
    database,
    events,
    log,
    watchdog,
    send: (to, message, timeoutMs) => peers.send(to, message, timeoutMs),
    route: (term) => route(term, 'nowhere'),
    stepped: (previous, state) => {
      const { explanation } = state;
      gate.update(isOpen(state), termOf(state) ?? 0, instance.server.port);
      if (isOpen(state) && !isOpen(previous)) route(termOf(state) ?? 0, 'here');
      if (explanation.message !== previous.explanation.message) {
        log.info({ state: explanation.state, term: termOf(state) }, explanation.message);
      }
      if (explanation.ready && !previous.explanation.ready) marks.soon();
      if (explanation.state !== previous.explanation.state || membersOf(state) !== membersOf(previous)) upkeep.soon();
    },
    exit: () => ended.abort(),
  });
  const backups = new Backups({
    instance,
    secrets: new SecretWatch(inputs),
    log,
    state: () => host.state,
    config: () => config.value.backup,
    event: (reason, message) => events.record(reason, message),
  });
  void backups.run();
  const advisor = new Advisor({
    instance,
    state: () => host.state,
    config: () => config.value.advisor,
    request: () => lease.value.adviseRequest,
    event: (reason, message) => events.record(reason, message),
  });
  void advisor.run();
  const upgrades = new Upgrades({
    ...site,
    database,
    host,
    watchdog,
    backups,
    restart: () => phase.terminate(),
    exit: () => ended.abort(),
  });
  void upgrades.run();
  metrics.backups = backups;
  lookout.host = host;
  phase.report = () => ({
    ...reportOf(host.state, upkeep.facts, instance.reached?.received),
    leaseWriteError: host.leaseWriteError,
    ...firstData.report,
    ...upgrades.report,
    predictive: lookout.report,
    advisor: advisor.report(),
    backup: backups.report(),
    audit: audit.report(),
  });
  phase.protocolState = () => host.state;
  upkeep.onRestartRequest = (request) => {
    if (request.pod === pod && !settings().paused) host.command({ kind: request.kind });
  };
  database.onExit((error) => host.dispatch({ kind: 'exited', error }));
  await peers.listen(listenAddress);

  const configure = (): void => {
    host.dispatch({ kind: 'settings', settings: settings() });
    // A cluster that had no data yet was made a standby, which is decided at the start of the container.
    if (standby.wanted?.promote === false) phase.terminate();
  };
  const readLease = (): void => {
    if (host.state.settings.paused !== settings().paused) configure();
    host.dispatch({ kind: 'stored', stored: lease.value.stored });
  };
  config.onChange(configure);
  lookout.space.onChange(configure);
  lease.onChange(readLease);
  credentials.onChange(() => {
    peers.renew(credentials.value.tls);
    configure();
  });
  configure();
  readLease();
  upkeep.configure(config.value, credentials.value);
  phase.terminate = () => {
    upgrades.stop();
    if (!upgrades.inDowntime) host.dispatch({ kind: 'terminate' });
  };
}

function isOpen({ duty }: State): boolean {
  return duty.kind === 'leading' && duty.enforced !== null;
}

function termOf({ stored }: State): number | undefined {
  return recordOf(stored)?.term;
}

function membersOf({ stored }: State): number | undefined {
  return recordOf(stored)?.members.length;
}
