import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterRecord } from '../../lib/api/wire/record';
import { Bootstrap } from '../bootstrap/bootstrap';
import { trustedRecord } from '../failover/protocol/lost-record';
import { recordOf } from '../failover/protocol/view';
import { startingReport } from '../failover/report';
import { AuditTrail } from '../features/audit/audit-trail';
import { StorageMonitor } from '../features/predictive/storage-monitor';
import { Database } from '../postgres/database';
import { InstanceReconciler } from '../postgres/instance-reconciler';
import { Standby } from '../replica-cluster/standby';
import type { Environment } from '../runtime/environment';
import type { Log } from '../runtime/log';
import { Sources } from '../sources/sources';
import { settleVolume } from '../upgrade/recovery';
import { openSite } from '../upgrade/site';
import { becomeMember } from './member';
import { openPod } from './pod';

/** Takes the agent through the phases of its life, and resolves when its pod may end. */
export async function runAgent(environment: Environment, log: Log): Promise<void> {
  const pod = await openPod(environment, log);
  const { phase, ended, metrics, client, events, volume, config, credentials, lease } = pod;

  const site = await openSite(client, environment, {
    volume,
    log,
    config: () => config.value,
    record: () => recordOf(lease.value.stored),
    event: (reason, message) => events.record(reason, message),
  });
  const keeping = (message: string): void => {
    phase.report = () => ({ ...startingReport(message), state: 'Upgrading' });
  };
  await settleVolume(site, keeping, ended.signal).catch((error: unknown) => {
    if (!ended.signal.aborted) throw error;
  });
  if (ended.signal.aborted) return;

  const database = await Database.open(environment, volume, config.value, credentials.value, log);
  const { instance } = database;
  // The primary may be gone before the next scrape of its count, which is when it matters most.
  instance.server.whenCommitIsUnconfirmed(() =>
    events.record(
      'CommitUnconfirmed',
      `${environment.pod} has reported a commit that no standby had confirmed, since its wait was cancelled. A failover may undo it.`,
    ),
  );
  const audit = new AuditTrail(instance, environment, log);
  audit.configure(config.value.audit);
  config.onChange(() => audit.configure(config.value.audit));
  const upkeep = new InstanceReconciler(database, () => phase.protocolState(), log);
  const configureServer = (): void => upkeep.configure(config.value, credentials.value);
  config.onChange(configureServer);
  credentials.onChange(configureServer);

  pod.load.instance = instance;
  metrics.attach(instance);
  metrics.audit = audit;
  const lookout = await StorageMonitor.start(instance, environment.pod, () => phase.report(), events);
  database.space = lookout.space;
  metrics.lookout = lookout;

  const sources = new Sources(pod.inputs, config, environment.runDir);
  lookout.sources = sources;
  const firstData = await Bootstrap.open(instance, sources);
  database.creation = (signal) => firstData.create(signal);
  const saved = await volume.readRecord();
  const record = (): ClusterRecord | undefined => trustedRecord(recordOf(lease.value.stored), saved);
  const standby = new Standby({ instance, sources, client, environment, events, record });
  if (standby.wanted) {
    phase.report = () => ({ ...standby.report(upkeep.facts), audit: audit.report(), predictive: lookout.report });
    await standby.run(ended.signal, () => upkeep.soon());
    if (ended.signal.aborted) return audit.close();
  }

  await becomeMember(pod, { site, database, upkeep, audit, lookout, firstData, standby });
  await pod.marking;
  await Promise.all([audit.close(), Promise.race([events.flush(), sleep(1500)])]);
}
