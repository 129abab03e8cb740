import { groupBy } from '../../lib/checks/group-by';
import { LIMITS } from './yaml/limits';

export interface SourceLocation {
  readonly file: string;
  readonly line: number;
  readonly column: number;
}

/** An error or a warning about a manifest, with the place where it is written. */
export interface Finding extends SourceLocation {
  readonly severity: 'error' | 'warning';
  readonly field?: string;
  readonly message: string;
}

/** Formats a finding in the form that editors and CI systems turn into a link. */
export function formatFinding({ file, line, column, severity, message }: Finding): string {
  return `${file}:${line}:${column}: ${severity}: ${message}`;
}

export function isError({ severity }: Pick<Finding, 'severity'>): boolean {
  return severity === 'error';
}

const MAX_TEXT_LENGTH = 2000;

/**
 * Chooses the findings to list, up to a limit for each file and preferring errors. It keeps their order, and shortens
 * long texts.
 */
export function capFindings(findings: readonly Finding[]): { listed: Finding[]; omitted: Finding[] } {
  const chosen = new Set(
    [...groupBy(findings, ({ file }) => file).values()].flatMap((own) =>
      own.toSorted((a, b) => a.severity.localeCompare(b.severity)).slice(0, LIMITS.findings),
    ),
  );
  const cut = ({ field, message, ...rest }: Finding): Finding => ({
    ...rest,
    ...(field !== undefined && { field: shorten(field, MAX_TEXT_LENGTH) }),
    message: shorten(message, MAX_TEXT_LENGTH),
  });
  return {
    listed: findings.filter((each) => chosen.has(each)).map(cut),
    omitted: findings.filter((each) => !chosen.has(each)),
  };
}

/** Caps the findings like `capFindings`, and adds a last entry that counts those that are left out. */
export function withRestCounted(findings: readonly Finding[]): Finding[] {
  const { listed, omitted } = capFindings(findings);
  const next = omitted.find(({ severity }) => severity === 'error') ?? omitted[0];
  return next ? [...listed, { ...next, field: undefined, message: describeOmitted(omitted.length) }] : listed;
}

export function describeOmitted(count: number): string {
  return `${count} more ${count === 1 ? 'is' : 'are'} not listed, as the limit is ${LIMITS.findings} for each file.`;
}

/** Shortens a text by cutting out its middle, since a message starts with its field and ends with its fix. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length / 2)}...${text.slice(-length / 2)}`;
}
