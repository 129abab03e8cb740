import { once } from 'node:events';
import { createServer } from 'node:http';
import { KubeClient } from '../../../kube/client';
import { Lease, Secret } from '../../../kube/resources';
import { pause } from '../../../kube/retry';
import { parseLeaseRecord } from '../../../lib/api/derive/instances';
import { parseStored } from '../../../lib/api/schema/stored-format';
import { STATUS_PORT } from '../../../lib/api/wire/instance';
import {
  POOLER_CONFIG_KEY,
  type PoolerConfig,
  poolerConfigSchema,
  poolerLinkPath,
  poolerObjectName,
} from '../../../lib/api/wire/pooler';
import type { ClusterRecord } from '../../../lib/api/wire/record';
import type { PoolerEnvironment } from '../../runtime/environment';
import { Inputs } from '../../runtime/inputs';
import type { Log } from '../../runtime/log';
import { onTermination } from '../../runtime/termination';
import { fitsPgBouncer } from './auth-file';
import { DeadServerDetector } from './dead-servers';
import { Link } from './link';
import { type Peering, updatePeering } from './peering';
import { PgBouncer } from './pgbouncer';
import { decideShutdownStep, type ShutdownStep } from './shutdown';
import { chooseTarget, type Target } from './target';
import { detectFeatures } from './version';

const ROUND_MS = 1000;
const DRAIN_POLL_MS = 5;

/** Runs PgBouncer in a pooler's pod and keeps it on the primary. It resolves when the pod may end. */
export async function runPooler(environment: PoolerEnvironment, log: Log): Promise<void> {
  const { cluster, namespace, listenAddress, runDir } = environment;
  const features = await detectFeatures();
  const bouncer = new PgBouncer({ folder: runDir, listenAddress, features }, log);
  // A pod that holds its clients stays ready. Otherwise the Service would refuse the clients that the pod is meant to
  // hold.
  const probes = createServer(({ url }, response) =>
    response.writeHead(url === '/livez' || bouncer.started ? 200 : 503).end(),
  );
  await once(probes.listen({ host: listenAddress, port: STATUS_PORT }), 'listening');

  const inputs = new Inputs(KubeClient.inCluster({ fieldManager: 'howdah-pooler' }), environment, log);
  const [config, record] = await Promise.all([
    inputs.watch(Secret, poolerObjectName(cluster), (secret) => parsePoolerConfig(secret, log)),
    inputs.watch(Lease, cluster, parseLeaseRecord),
  ]);
  let wakeUp = new AbortController();
  const wake = (): void => wakeUp.abort();
  let endingSince: number | undefined;
  config.onChange(wake);
  record.onChange(wake);
  onTermination(() => (endingSince ??= performance.now()));

  const links = new Map<string, Link>();
  const connect = (host: string): Link =>
    new Link({ host, port: STATUS_PORT, path: poolerLinkPath(namespace, cluster), localAddress: listenAddress }, wake);
  const detector = new DeadServerDetector();
  let peering: Peering | undefined;
  let route = '';
  let drained = false;
  let lastUse = { transactions: 0, at: performance.now() };
  for (;;) {
    wakeUp = new AbortController();
    // This query also checks that PgBouncer answers.
    const clients = await bouncer.countClients();
    const transactions = await bouncer.countTransactions();
    if (clients > 0 || transactions !== lastUse.transactions) lastUse = { transactions, at: performance.now() };
    const quietMs = performance.now() - lastUse.at;
    const step: ShutdownStep =
      endingSince === undefined
        ? 'serve'
        : decideShutdownStep({ sinceMs: performance.now() - endingSince, clients, quietMs, drained });
    if (step === 'exit') return log.info({ clients }, 'Ending');

    syncLinks(links, record.value, connect);
    const linkStates = [...links].map(([host, link]) => {
      return { host, link, offer: link.offer, saidClosed: link.saidClosed, silentMs: performance.now() - link.heardAt };
    });
    const target: Target | undefined =
      step === 'hold' ? undefined : chooseTarget(linkStates, record.value, config.value.port);
    if (target && features.peering) {
      peering = updatePeering(
        peering,
        linkStates.flatMap(({ link }) => link.peers),
      );
      for (const { link } of linkStates) link.announce(peering.id);
    }
    if (target) await bouncer.serve({ config: config.value, target, leaving: step === 'shed', peering });
    else await bouncer.hold(config.value);
    if (features.killClient) await disconnectFromDeadServers(bouncer, detector, links, log);
    drained = !target && !(await bouncer.hasServers());
    if (drained) for (const { link, offer } of linkStates) link.confirm(offer);

    const nextRoute = target ? `Sending queries to ${target.host}.` : 'Holding queries, since no instance serves.';
    if (nextRoute !== route) log.info({ clients }, (route = nextRoute));
    await pause(target || drained ? ROUND_MS : DRAIN_POLL_MS, wakeUp.signal);
  }
}

/** Disconnects the clients of dead servers. A server whose agent answers is alive, however long its queries take. */
async function disconnectFromDeadServers(
  bouncer: PgBouncer,
  detector: DeadServerDetector,
  links: ReadonlyMap<string, Link>,
  log: Log,
): Promise<void> {
  const dead = detector.findDead((await bouncer.listBusyServers()).filter(({ host }) => !links.get(host)?.offer));
  if (dead.length === 0) return;
  log.warn({ clients: dead.length }, 'Disconnecting the clients of a server that does not answer');
  await bouncer.disconnectClients(dead);
}

/** Keeps one link to each member. While the record is lost, the links stay, since the instances have not moved. */
function syncLinks(links: Map<string, Link>, record: ClusterRecord | undefined, connect: (host: string) => Link): void {
  if (!record) return;
  const hosts = record.members.map(({ address }) => address);
  for (const [host, link] of links) {
    if (hosts.includes(host)) continue;
    link.close();
    links.delete(host);
  }
  for (const host of hosts) if (!links.has(host)) links.set(host, connect(host));
}

function parsePoolerConfig({ data, metadata }: Secret, log: Log): PoolerConfig {
  const text = Buffer.from(data?.[POOLER_CONFIG_KEY] ?? '', 'base64').toString();
  const config = parseStored(`The Secret ${metadata.name}`, poolerConfigSchema, text);
  const logins = config.logins.filter((login) => !fitsPgBouncer(login)).map(({ name }) => name);
  if (logins.length > 0) log.error({ logins }, 'These cannot log in here: PgBouncer takes no password so long');
  return config;
}
