import type { Pod } from '../../../kube/resources';
import { DATABASE_CONTAINER } from '../../../lib/api/derive/instances';
import type { Cluster, ClusterStatus } from '../../../lib/api/v1/cluster/kind';
import { catalogImage, type PlatformSettings } from '../../../lib/api/v1/platform/settings';
import { majorOf } from '../../../lib/api/v1/versions';
import type { Observed } from '../model/observed';
import type { Plan } from '../model/plan';
import { getPodReport } from '../model/reports';

/** The image that the spec stands for. Without `autoUpgrade`, the catalog is asked once for each `version`. */
export function wantedImage({ spec, status }: Cluster, settings: PlatformSettings): string {
  const taken = status?.catalogEntry;
  const keeps = !spec.maintenance?.autoUpgrade && taken?.version === spec.version;
  return spec.image ?? (keeps ? taken.image : catalogImage(settings, spec.version));
}

/** An entry counts only once every pod has run on it, so that reverting a commit leads back to the image before. */
export function catalogEntry({ cluster, pods }: Observed, plan: Plan): ClusterStatus['catalogEntry'] {
  const { image, spec } = plan;
  const runsIt = (pod: Pod): boolean => {
    const version = getPodReport(pod)?.version;
    return imageOf(pod) === image && version !== undefined && majorOf(version) === majorOf(spec.version);
  };
  if (pods.length === 0 || !pods.every(runsIt)) return cluster.status?.catalogEntry;
  return spec.image === undefined ? { version: spec.version, image } : undefined;
}

export function imageOf({ spec }: Pick<Pod, 'spec'>): string | undefined {
  return spec?.containers.find(({ name }) => name === DATABASE_CONTAINER)?.image;
}
