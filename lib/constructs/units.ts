import type { Cron, Duration, Size } from 'cdk8s';
import { type FieldSchema, isRecord } from '../api/schema/openapi';
import { formatBytes } from '../api/schema/quantity';

/**
 * Turns each `Size`, `Duration` and `Cron` in `value` into the text that the API takes. They are recognized by their
 * shape, since they may come from another copy of cdk8s. A unit in the wrong field also becomes text, and validation
 * then refuses that text.
 */
export function unitsToText(value: unknown, field: FieldSchema | undefined): unknown {
  if (Array.isArray(value)) return value.map((item) => unitsToText(item, field?.items));
  if (!isRecord(value)) return value;
  if (typeof value.toKibibytes === 'function') return formatSize(value as unknown as Size);
  if (typeof value.toMilliseconds === 'function') return formatDuration(value as unknown as Duration, field);
  if (typeof value.expressionString === 'string' && value.constructor.name !== 'Object') {
    return (value as unknown as Cron).expressionString;
  }
  if (isLazy(value)) return value;
  const getChildSchema = (name: string): FieldSchema | undefined =>
    field?.properties?.[name] ?? field?.additionalProperties;
  return Object.fromEntries(
    Object.entries(value).map(([name, child]) => [name, unitsToText(child, getChildSchema(name))]),
  );
}

/** Whether a value is lazy or otherwise resolvable. Such values are left to cdk8s' resolvers. */
export function isLazy({ produce, resolve }: { produce?: unknown; resolve?: unknown }): boolean {
  return typeof produce === 'function' || typeof resolve === 'function';
}

function formatSize(size: Size): string {
  const text = size.asString();
  if (/^\d+[KMGT]i$/.test(text)) return text;
  const [, amount, unit = ''] = /^(.*)([KMGTP])i$/.exec(text) ?? [];
  return formatBytes(Math.ceil(Number(amount) * 1024 ** 'KMGTP'.indexOf(unit)) * 1024);
}

function formatDuration(duration: Duration, field: FieldSchema | undefined): string {
  if (field?.unit === 'days') return `${duration.toDays({ integral: false })}d`;
  const milliseconds = Math.round(duration.toMilliseconds({ integral: false }));
  return milliseconds % 1000 === 0 ? `${milliseconds / 1000}s` : `${milliseconds}ms`;
}
