import type { AdvisorStatus } from '../../../lib/api/v1/cluster/advisor';
import { formatCount, formatSize, formatTable } from '../../terminal/format';

/** What `howdah advise` prints: a summary of the advisor's condition, followed by the advisor's status. */
export interface AdviceReport extends AdvisorStatus {
  readonly ready: boolean;
  readonly reason: string;
  readonly message: string;
}

export function formatAdvice(report: AdviceReport): string {
  const { analyzedAt, analyzedStatements = 0, skippedStatements = 0 } = report;
  const { recommendations = [], built = [], unused = [], duplicates = [] } = report;
  const skipped = skippedStatements > 0 ? `, and skipped ${skippedStatements} that could not be planned` : '';
  const table = (title: string, head: string[], rows: string[][]): string =>
    rows.length > 0 ? `${title}\n${formatTable([head, ...rows])}` : '';
  const paragraphs = [
    analyzedAt ? `Analysed ${formatCount(analyzedStatements, 'statement')} at ${analyzedAt}${skipped}.` : '',
    report.ready && recommendations.length > 0 ? '' : report.message,
    ...recommendations.map(({ ddl, database, estimatedGainPercent, estimatedSizeBytes, statements, waiting }) =>
      [
        `${ddl};`,
        `  In ${database}. Saves about ${estimatedGainPercent}% of statement time, and takes about ${formatSize(estimatedSizeBytes)}.`,
        ...statements.map(({ text }) => `  For: ${text}`),
        ...(waiting ? [`  Not built yet: ${waiting}`] : []),
      ].join('\n'),
    ),
    table(
      'Built by the advisor:',
      ['DATABASE', 'INDEX', 'STATE', 'SINCE', 'WHY'],
      built.map(({ database, name, state, since, message = '' }) => [database, name, state, since, message]),
    ),
    table(
      'Unused on every instance:',
      ['DATABASE', 'INDEX', 'SIZE'],
      unused.map(({ database, index, sizeBytes }) => [database, index, formatSize(sizeBytes)]),
    ),
    table(
      'Duplicates:',
      ['DATABASE', 'INDEX', 'SIZE', 'COVERED BY'],
      duplicates.map(({ database, index, sizeBytes, coveredBy }) => [
        database,
        index,
        formatSize(sizeBytes),
        coveredBy,
      ]),
    ),
  ];
  // Any database role can choose these names, so they may hold control characters that a terminal would obey.
  return paragraphs
    .filter((paragraph) => paragraph !== '')
    .join('\n\n')
    .replace(/[^\P{Cc}\n]/gu, '?');
}
