import { Lease, StatefulSet } from '../../../kube/resources';
import { clusterChildNames } from '../../../lib/api/v1/names';
import { initialRecord } from '../../../lib/api/wire/record';
import { again, type Outcome } from '../../runtime';
import { originOf } from '../decide/origin';
import { buildLease } from '../manifests/lease';
import type { ClusterKey } from '../names';
import { refuseForeignClaims } from './claims';
import { child, fetchClaims, fetchOne, type Run } from './run';

/** The Lease is only ever created here. What it holds is the agents' from then on. */
export async function reconcileLease(run: Run, cluster: ClusterKey): Promise<Outcome | void> {
  const existing = child(run, Lease, cluster.name) ?? (await fetchOne(run, Lease, cluster.name));
  if (!existing) return createLease(run, cluster);
  await run.children.ensure(Lease, buildLease(cluster), { retain: true });
}

async function createLease(run: Run, cluster: ClusterKey): Promise<Outcome | void> {
  const statefulSet = await fetchOne(run, StatefulSet, clusterChildNames(cluster.name).statefulSet);
  const claims = await fetchClaims(run);
  const origin = originOf(run.object, claims, statefulSet);
  if (origin === 'claims-going') return again(1000);
  if (origin === 'new') {
    // A person may yet label such a claim as ours, and no permission to start empty must be left lying about then.
    refuseForeignClaims(cluster, run.object.spec.instances, claims);
    await run.children.ensure(Lease, buildLease(cluster, initialRecord()), { retain: true });
    run.event('Normal', 'Bootstrapping', 'No volume holds data of this cluster, so its first instance creates it.');
  } else {
    await run.children.ensure(Lease, buildLease(cluster), { retain: true });
    run.event('Warning', 'RecordLost', 'The Lease was gone. The instances rebuild its record from their volumes.');
  }
}
