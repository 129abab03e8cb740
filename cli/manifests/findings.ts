import { groupBy } from '../../lib/checks/group-by';
import type { Finding } from './read';
import { LIMITS } from './yaml/limits';

const MAX_TEXT_LENGTH = 2000;

/** The findings to list, in their order: the first few of each file, errors before warnings, none of them endless. */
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

/** The same as one list, whose last entry stands for those that are left out. */
export function withRestCounted(findings: readonly Finding[]): Finding[] {
  const { listed, omitted } = capFindings(findings);
  const next = omitted.find(({ severity }) => severity === 'error') ?? omitted[0];
  return next ? [...listed, { ...next, field: undefined, message: describeOmitted(omitted.length) }] : listed;
}

export function describeOmitted(count: number): string {
  return `${count} more ${count === 1 ? 'is' : 'are'} not listed, as the limit is ${LIMITS.findings} for each file.`;
}

/** Cuts out the middle, since a message starts with its field and ends with its fix. */
export function shorten(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length / 2)}...${text.slice(-length / 2)}`;
}
