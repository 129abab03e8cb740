import type { Condition } from '../../../../lib/api/schema/conditions';
import type { ClusterStatus } from '../../../../lib/api/v1/cluster/kind';
import { PREDICTIVE_CONDITIONS } from '../../../../lib/api/v1/cluster/predictive';
import { formatSize } from '../../../terminal/format';
import type { Section, StatusPart } from '../part';

type Outlook = Pick<ClusterStatus, 'forecast' | 'grownSize' | 'suspects' | 'scrubbedAt'>;

function buildOutlook({ forecast, grownSize, suspects, scrubbedAt }: ClusterStatus = {}): Outlook {
  return { forecast, grownSize, suspects, scrubbedAt };
}

function formatOutlookSections(outlook: Outlook, conditions: readonly Condition[]): Section[] {
  const { forecast, grownSize, scrubbedAt } = outlook;
  const { disk, wraparound } = forecast ?? {};
  const pace = disk?.fullAt ? `, and at ${formatSize(disk.bytesPerSecond ?? 0)}/s is full at ${disk.fullAt}` : '';
  const lines = [
    disk && `${disk.instance} uses ${formatSize(disk.usedBytes)} of ${formatSize(disk.capacityBytes)}${pace}.`,
    grownSize && `The volumes have grown to ${grownSize}.`,
    wraparound && `If nothing were frozen, ${wraparound.counter} IDs would run out at ${wraparound.at}.`,
    scrubbedAt && `Every instance has checked its pages since ${scrubbedAt}.`,
  ];
  const warnings = conditions.filter(({ type }) => isPredictive(type));
  return [
    ['Outlook', lines.flatMap((line) => line ?? [])],
    ['Warnings', warnings.flatMap(({ message }) => message.split('\n'))],
  ];
}

function isPredictive(condition: string): boolean {
  return PREDICTIVE_CONDITIONS.some((type) => type === condition);
}

/** The forecasts for the volumes and for wraparound. Their warnings are shown beside their figures. */
export const outlookPart: StatusPart<Outlook> = {
  buildFields: ({ cluster }) => buildOutlook(cluster.status),
  formatSections: formatOutlookSections,
  showsProblem: ({ severity, condition }) => severity !== 'fault' && isPredictive(condition),
};
