import type { Server } from 'node:http';
import { KubeClient } from '../../kube/client';
import { Lease, Pod } from '../../kube/resources';
import { NewerFormatError } from '../../lib/api/schema/stored-format';
import { ADVISE_REQUEST_ANNOTATION } from '../../lib/api/wire/advisor';
import type { InstanceConfig } from '../../lib/api/wire/instance-config';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import { PAUSED_ANNOTATION } from '../../lib/api/wire/record';
import { storedOf } from '../failover/lease';
import { PodStatusPublisher } from '../failover/pod-status';
import type { State } from '../failover/protocol/state';
import { refusingReport, startingReport } from '../failover/report';
import { leaveReadOnlyService } from '../failover/standby-departure';
import { LoadMeter } from '../features/autoscaling/load';
import { Metrics } from '../features/monitoring/metrics';
import { Volume } from '../postgres/volume';
import { ApiReachability } from '../runtime/api-contact';
import type { Credentials } from '../runtime/credentials';
import type { Environment } from '../runtime/environment';
import { Events } from '../runtime/events';
import { Inputs, type Watched } from '../runtime/inputs';
import type { Log } from '../runtime/log';
import { serveStatus } from '../runtime/status-server';
import { onTermination } from '../runtime/termination';

/** What the agent is at the moment. Each phase of its start puts its own in place. */
interface Phase {
  report: () => InstanceReport;
  protocolState: () => State | undefined;
  terminate: () => void;
}

interface LeaseFacts {
  readonly stored: ReturnType<typeof storedOf>;
  readonly adviseRequest: string | undefined;
  readonly paused: boolean;
}

/** The agent's ties to Kubernetes and to its volume, which last as long as it runs. */
export interface AgentPod {
  readonly environment: Environment;
  readonly log: Log;
  readonly phase: Phase;
  /** Aborted when the pod may end. */
  readonly ended: AbortController;
  readonly statusServer: Server;
  readonly metrics: Metrics;
  readonly load: LoadMeter;
  readonly client: KubeClient;
  readonly marks: PodStatusPublisher;
  /** Resolves after `ended`, when the pod is marked no more. */
  readonly marking: Promise<void>;
  readonly events: Events;
  readonly volume: Volume;
  readonly inputs: Inputs;
  readonly config: Watched<InstanceConfig>;
  readonly credentials: Watched<Credentials>;
  readonly lease: Watched<LeaseFacts>;
}

/** Answers probes and reports at once, and resolves when the volume and every input have been read. */
export async function openPod(environment: Environment, log: Log): Promise<AgentPod> {
  const { cluster, namespace, pod, listenAddress } = environment;
  const ended = new AbortController();
  const phase: Phase = {
    report: () => startingReport('Waiting for its ConfigMap, Secret and Lease from the API server.'),
    protocolState: () => undefined,
    terminate: () => ended.abort(),
  };
  const report = (): InstanceReport => phase.report();
  const api = new ApiReachability();
  const metrics = new Metrics(report, () => api.reachable, log);
  const load = new LoadMeter(`${namespace}/${pod}`, () => report().lagBytes);
  const statusServer = await serveStatus(
    listenAddress,
    report,
    () => metrics.scrape(),
    () => load.read(),
    () => ({ format: 1, instance: `${namespace}/${pod}`, reachable: api.reachable }),
  );

  const client = KubeClient.inCluster({ fieldManager: 'howdah-agent' });
  let refuse = ({ message }: NewerFormatError): void => void (phase.report = () => refusingReport(message));
  const inputs = new Inputs(client, environment, log, (error) => refuse(error));
  const ownPod = inputs.mirror(Pod, pod);
  void ownPod.start();
  api.follow(ownPod, log);
  const marks = new PodStatusPublisher(client, ownPod, { namespace, name: pod }, log);
  const marking = marks.keep(report, () => phase.protocolState(), ended.signal);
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
    inputs.watch(Lease, cluster, leaseFacts),
  ]);
  // From here on it goes by the last that it could read.
  refuse = () => undefined;
  phase.report = () => startingReport('Reading the volume.');
  const setLogLevel = (): void => {
    log.level = config.value.logLevel ?? 'info';
  };
  setLogLevel();
  config.onChange(setLogLevel);

  const events = new Events(client, environment, () => config.value.clusterUid, log);
  onTermination(() => {
    // In hibernation every pod ends at once, and the primary must not hand over to one that lingers.
    if (config.value.hibernation) phase.terminate();
    else void leaveReadOnlyService(report).then(() => phase.terminate());
  });
  return {
    environment,
    log,
    phase,
    ended,
    statusServer,
    metrics,
    load,
    client,
    marks,
    marking,
    events,
    volume,
    inputs,
    config,
    credentials,
    lease,
  };
}

function leaseFacts(lease: Lease): LeaseFacts {
  const { annotations } = lease.metadata;
  return {
    stored: storedOf(lease),
    adviseRequest: annotations?.[ADVISE_REQUEST_ANNOTATION],
    paused: annotations?.[PAUSED_ANNOTATION] === 'true',
  };
}
