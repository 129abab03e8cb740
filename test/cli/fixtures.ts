import type { Survey } from '../../cli/cluster/survey';
import { buildInstanceView, getPrimaryPod } from '../../lib/api/derive/instances';
import type { InstanceReport } from '../../lib/api/wire/instance-report';
import type { ClusterRecord } from '../../lib/api/wire/record';
import { observed, pod, record, report } from '../controller/cluster/fixtures';

/**
 * Builds a survey from one answer for each instance. `null` stands for an instance that does not answer, and whose
 * annotation says that it is healthy.
 */
export function survey(answers: (Partial<InstanceReport> | null)[], known: ClusterRecord = record()): Survey {
  const instances = answers.map((answer, ordinal) => ({
    ...buildInstanceView(`db-${ordinal}`, pod(ordinal), known, answer ? report(ordinal, answer) : undefined),
    pod: pod(ordinal),
    live: answer !== null,
    unreachable: answer ? undefined : 'It did not answer in time.',
  }));
  const { cluster } = observed({ status: { observedGeneration: 1 } });
  return { cluster, record: known, pausedByCommand: false, primary: getPrimaryPod(known), routedTo: 'db-0', instances };
}
