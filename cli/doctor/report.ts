import { formatTable } from '../format';
import type { CheckFinding } from './finding';

/** What `-o json` prints. */
export interface Diagnosis {
  readonly version: 1;
  readonly server: string;
  /** Left out when what is installed was checked. */
  readonly folder?: string;
  /** `incomplete` when nothing failed, but a check could not be made. */
  readonly result: 'passed' | 'failed' | 'incomplete';
  readonly findings: readonly CheckFinding[];
}

export function summarizeFindings(findings: readonly CheckFinding[]): Diagnosis['result'] {
  if (findings.some(({ status }) => status === 'fail')) return 'failed';
  return findings.some(({ status }) => status === 'unknown') ? 'incomplete' : 'passed';
}

export function getDiagnosisExitCode({ result }: Diagnosis): number {
  return { passed: 0, failed: 1, incomplete: 2 }[result];
}

const WORDS: Record<CheckFinding['status'], [label: string, inSummary: string]> = {
  pass: ['ok', 'passed'],
  warn: ['WARN', 'with a warning'],
  fail: ['FAIL', 'failed'],
  unknown: ['UNKNOWN', 'could not be checked'],
  skipped: ['skipped', 'skipped'],
};

export function formatDiagnosis({ server, folder, findings }: Diagnosis): string {
  const rows = findings.flatMap(({ status, check, message, fix }) => [
    [WORDS[status][0], check, message],
    ...(fix ? [['', '', `Fix: ${fix}`]] : []),
  ]);
  const counts = Object.entries(WORDS).flatMap(([status, [, words]]) => {
    const { length } = findings.filter((finding) => finding.status === status);
    return length > 0 ? `${length} ${words}` : [];
  });
  return [`${server}, for ${folder ?? 'what is installed'}`, formatTable(rows), `${counts.join(', ')}.`].join('\n\n');
}
