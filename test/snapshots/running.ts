// A bare control plane starts no pod. This writes what Kubernetes and the agents of a healthy cluster would.
import type { KubeClient } from '../../kube/client';
import { Lease, Node, PersistentVolumeClaim, Pod, StatefulSet } from '../../kube/resources';
import { ROLE_LABEL } from '../../lib/api/wire/instance';
import { type InstanceReport, REPORT_ANNOTATION } from '../../lib/api/wire/instance-report';
import { RECORD_ANNOTATION } from '../../lib/api/wire/record';
import { record, report } from '../controller/cluster/fixtures';
import primaryReport from '../formats/samples/report-primary.json';

const READY = [{ type: 'Ready', status: 'True' }];

export async function createNodes(client: KubeClient, count: number): Promise<void> {
  for (let ordinal = 0; ordinal < count; ordinal++) {
    const name = `node-${ordinal}`;
    const metadata = { name, labels: { 'kubernetes.io/hostname': name } };
    await client.create(Node, { metadata, status: { conditions: READY } } as Node);
  }
}

export async function runInstances(client: KubeClient, namespace: string): Promise<void> {
  const statefulSet = await client.get(StatefulSet, { name: 'db', namespace });
  if (!statefulSet) return;
  const { replicas = 0, template, volumeClaimTemplates = [] } = statefulSet.spec!;
  const setStatus = (path: string, status: object) =>
    client.request({
      method: 'PATCH',
      path: `${path}/status`,
      contentType: 'application/merge-patch+json',
      body: { status },
    });
  const ordinals = [...Array(replicas).keys()];

  for (const ordinal of ordinals) {
    const name = `db-${ordinal}`;
    const volumes = [...template.spec!.volumes!];
    for (const { metadata, spec } of volumeClaimTemplates) {
      const claimName = `${metadata!.name}-${name}`;
      await client.create(PersistentVolumeClaim, {
        metadata: { ...metadata, name: claimName, namespace },
        spec,
      } as PersistentVolumeClaim);
      const bound = { phase: 'Bound', capacity: spec!.resources!.requests };
      await setStatus(`/api/v1/namespaces/${namespace}/persistentvolumeclaims/${claimName}`, bound);
      volumes.push({ name: metadata!.name!, persistentVolumeClaim: { claimName } });
    }
    const { access, certificates } = primaryReport as InstanceReport;
    const reported = report(ordinal, ordinal === 0 ? { access, certificates } : { certificates });
    const labels = { ...template.metadata!.labels, 'controller-revision-hash': 'one', [ROLE_LABEL]: reported.role };
    const annotations = { ...template.metadata!.annotations, [REPORT_ANNOTATION]: JSON.stringify(reported) };
    const spec = { ...template.spec!, volumes, nodeName: `node-${ordinal}` };
    await client.create(Pod, { metadata: { name, namespace, labels, annotations }, spec });
    await setStatus(`/api/v1/namespaces/${namespace}/pods/${name}`, { phase: 'Running', conditions: READY });
  }

  const status = { replicas, observedGeneration: statefulSet.metadata.generation, updateRevision: 'one' };
  await setStatus(`/apis/apps/v1/namespaces/${namespace}/statefulsets/db`, status);
  const annotations = { [RECORD_ANNOTATION]: JSON.stringify(record({}, ordinals)) };
  if (replicas > 0) await client.patch(Lease, { name: 'db', namespace }, { metadata: { annotations } });
}
