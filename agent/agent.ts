import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { KubeClient } from '../kube/client';
import { Lease, Pod } from '../kube/resources';
import { NewerFormatError } from '../lib/api/formats';
import { ADVISE_REQUEST_ANNOTATION } from '../lib/api/index-advisor';
import type { InstanceReport } from '../lib/api/instance';
import { linkPath } from '../lib/api/pooler';
import { memberId, PAUSED_ANNOTATION, type ClusterRecord } from '../lib/api/record';
import { Advisor } from './advisor/advisor';
import { LoadMeter } from './autoscaling/load';
import { Backups } from './backup/backups';
import { SecretWatch } from './backup/secret-watch';
import type { Environment } from './environment';
import { Events } from './events';
import { Host } from './host';
import { Inputs } from './inputs';
import { RecordStore, storedOf } from './lease';
import { sparingWarner, type Log } from './log';
import { AuditTrail } from './logs/audit-trail';
import { Metrics } from './monitoring/metrics';
import { Peers } from './peers';
import { PodMarks } from './pod-marks';
import { Gate } from './pooler/gate';
import { Database } from './postgres/database';
import { Upkeep } from './postgres/upkeep';
import { Lookout } from './predictive/lookout';
import type { Settings } from './protocol/io';
import { initialState, type State } from './protocol/state';
import { recordOf } from './protocol/view';
import { refusingReport, reportOf, startingReport } from './report';
import { routeWrites } from './routing';
import { FirstData } from './sources/first-data';
import { Sources } from './sources/sources';
import { Standby } from './sources/standby';
import { serveStatus } from './status-server';
import { openSite } from './upgrade/site';
import { settleVolume } from './upgrade/startup';
import { Upgrades } from './upgrade/upgrades';
import { Volume } from './volume';
import { Watchdog } from './watchdog';

/** Wires the agent's parts together, and resolves when its pod may end. */
export async function runAgent(environment: Environment, log: Log): Promise<void> {
  const { cluster, namespace, pod, address, listenAddress } = environment;
  let report = (): InstanceReport => startingReport('Waiting for its ConfigMap, Secret and Lease from the API server.');
  const metrics = new Metrics(() => report(), log);
  const load = new LoadMeter(`${namespace}/${pod}`, () => report().lagBytes);
  const statusServer = await serveStatus(
    listenAddress,
    () => report(),
    () => metrics.scrape(),
    () => load.read(),
  );

  const client = KubeClient.inCluster({ fieldManager: 'howdah-agent' });
  let refuse = ({ message }: NewerFormatError): void => void (report = () => refusingReport(message));
  const inputs = new Inputs(client, environment, log, (error) => refuse(error));
  const ownPod = inputs.mirror(Pod, pod);
  void ownPod.start();
  let protocolState = (): State | undefined => undefined;
  const ended = new AbortController();
  const marks = new PodMarks(client, ownPod, { namespace, name: pod }, log);
  const marking = marks.keep(
    () => report(),
    () => protocolState(),
    ended.signal,
  );
  const [volume, config, credentials, lease] = await Promise.all([
    Volume.open(environment.volumeDir, environment.dataDir).catch((error: unknown) => {
      if (!(error instanceof NewerFormatError)) throw error;
      log.error(error.message);
      refuse(error);
      // Only a pod with a later agent helps. Until then it says why, which a container that has ended could not.
      return new Promise<never>(() => undefined);
    }),
    inputs.config(),
    inputs.credentials(),
    inputs.watch(Lease, cluster, (object) => ({
      stored: storedOf(object),
      adviseRequest: object.metadata.annotations?.[ADVISE_REQUEST_ANNOTATION],
      paused: object.metadata.annotations?.[PAUSED_ANNOTATION] === 'true',
    })),
  ]);
  // From here on it goes by the last that it could read.
  refuse = () => undefined;
  report = () => startingReport('Reading the volume.');
  const settings = (): Settings => ({ ...config.value, paused: config.value.paused || lease.value.paused });

  const events = new Events(client, environment, () => config.value.clusterUid, log);
  let terminate = (): void => ended.abort();
  process.on('SIGTERM', () => terminate());
  const site = await openSite(client, environment, {
    ...{ volume, log, config: () => config.value, record: () => recordOf(lease.value.stored) },
    event: (reason, message) => events.record(reason, message),
  });
  const keeping = (message: string): void => void (report = () => ({ ...startingReport(message), state: 'Upgrading' }));
  await settleVolume(site, keeping, ended.signal).catch((error: unknown) => {
    if (!ended.signal.aborted) throw error;
  });
  if (ended.signal.aborted) return;

  const database = await Database.open(environment, volume, config.value, credentials.value, log);
  const audit = new AuditTrail(database.instance, environment, log);
  audit.configure(config.value.audit);
  config.onChange(() => audit.configure(config.value.audit));
  load.instance = database.instance;
  const upkeep = new Upkeep(database, () => protocolState(), log);
  const { port } = database.instance.configuration.placement;
  const me = { id: memberId(pod, volume.id), address, port, boot: randomBytes(6).toString('hex') };
  const configureServer = (): void => upkeep.configure(config.value, credentials.value);
  config.onChange(configureServer);
  credentials.onChange(configureServer);

  const { instance } = database;
  metrics.attach(instance);
  metrics.audit = audit;
  const lookout = await Lookout.start(instance, pod, () => report());
  metrics.lookout = lookout;
  const sources = new Sources(inputs, config, environment.runDir);
  const firstData = await FirstData.open(instance, sources);
  database.creation = (signal) => firstData.create(signal);
  const saved = await volume.readRecord();
  const record = (): ClusterRecord | undefined => recordOf(lease.value.stored) ?? saved ?? undefined;
  const standby = new Standby({ instance, sources, client, environment, events, record });
  if (standby.wanted) {
    report = () => ({ ...standby.report(upkeep.facts), audit: audit.report(), predictive: lookout.report });
    await standby.run(ended.signal, () => upkeep.soon());
    if (ended.signal.aborted) return audit.close();
  }
  const copy = await volume.readRecord();

  const gate = new Gate(statusServer, linkPath(namespace, cluster));
  database.beforeShutdown = async (signal) => {
    const busy = await gate.close(signal);
    if (busy === 0 || signal.aborted) return;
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
  const host: Host = new Host(initialState(me, settings(), copy, performance.now()), {
    store: new RecordStore(client, { namespace, name: cluster }),
    volume,
    database,
    events,
    log,
    watchdog,
    send: (to, message, timeoutMs) => peers.send(to, message, timeoutMs),
    route: (term) => {
      const stillLeading = (): boolean => host.state.duty.kind === 'leading' && termOf(host.state) === term;
      void routeWrites(client, environment, term, stillLeading, log);
    },
    stepped: (previous, state) => {
      const { explanation, duty } = state;
      gate.update(duty.kind === 'leading' && duty.enforced !== null, termOf(state) ?? 0, instance.server.port);
      if (explanation.message !== previous.explanation.message) {
        log.info({ state: explanation.state, term: termOf(state) }, explanation.message);
      }
      if (explanation.ready && !previous.explanation.ready) marks.soon();
      if (explanation.state !== previous.explanation.state || membersOf(state) !== membersOf(previous)) upkeep.soon();
    },
    exit: () => ended.abort(),
  });
  const backups = new Backups({
    instance: database.instance,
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
    ...{ ...site, database, host, watchdog, backups },
    restart: () => terminate(),
    exit: () => ended.abort(),
  });
  void upgrades.run();
  metrics.backups = backups;
  lookout.host = host;
  report = () => ({
    ...reportOf(host.state, upkeep.facts, database.instance.reached?.received),
    ...firstData.report,
    ...upgrades.report,
    predictive: lookout.report,
    advisor: advisor.report(),
    backup: backups.report(),
    audit: audit.report(),
  });
  protocolState = () => host.state;
  upkeep.onRestartRequest = (request) => {
    if (request.pod === pod && !settings().paused) host.command({ kind: request.kind });
  };
  database.onExit((error) => host.dispatch({ kind: 'exited', error }));
  await peers.listen(listenAddress);

  const configure = (): void => {
    host.dispatch({ kind: 'settings', settings: settings() });
    // A cluster that had no data yet was made a standby, which is decided at the start of the container.
    if (standby.wanted?.promote === false) terminate();
  };
  const readLease = (): void => {
    if (host.state.settings.paused !== settings().paused) configure();
    host.dispatch({ kind: 'stored', stored: lease.value.stored });
  };
  config.onChange(configure);
  lease.onChange(readLease);
  credentials.onChange(() => {
    peers.renew(credentials.value.tls);
    configure();
  });
  configure();
  readLease();
  configureServer();
  terminate = () => {
    upgrades.stop();
    if (!upgrades.inDowntime) host.dispatch({ kind: 'terminate' });
  };

  await marking;
  await Promise.all([audit.close(), Promise.race([events.flush(), sleep(1500)])]);
}

function termOf({ stored }: State): number | undefined {
  return recordOf(stored)?.term;
}

function membersOf({ stored }: State): number | undefined {
  return recordOf(stored)?.members.length;
}
