import { z } from 'zod';
import { type CelValidation, getCelValidations } from './rules';

/** The cdk8s type that a construct takes for a field, beside the text that the API takes. */
export type Unit = 'size' | 'duration' | 'days' | 'cron';

/** A field as the CRD, the constructs' props and the reference page need it. */
export interface FieldSchema {
  type?: string;
  description?: string;
  properties?: Record<string, FieldSchema>;
  required?: string[];
  items?: FieldSchema;
  additionalProperties?: FieldSchema;
  enum?: string[];
  default?: unknown;
  /** Describes in words what leaving the field out means, for a default that is not a constant. */
  whenUnset?: string;
  unit?: Unit;
  'x-kubernetes-int-or-string'?: boolean;
  'x-kubernetes-validations'?: CelValidation[];
  [keyword: string]: unknown;
}

const converted = new WeakMap<z.ZodType, FieldSchema>();

/** Converts a zod schema to OpenAPI. The result is cached and shared, so callers must not change it. */
export function toFieldSchema(schema: z.ZodType): FieldSchema {
  const result = converted.get(schema) ?? convert(schema);
  converted.set(schema, result);
  return result;
}

function convert(schema: z.ZodType): FieldSchema {
  const json = z.toJSONSchema(schema, {
    target: 'openapi-3.0',
    io: 'input',
    override: ({ zodSchema, jsonSchema }) => {
      const validations = getCelValidations(zodSchema);
      if (validations.length > 0) jsonSchema['x-kubernetes-validations'] = validations;
    },
  });
  return toStructural(json as FieldSchema);
}

/** Rewrites what zod emits into the subset of OpenAPI that Kubernetes calls structural. */
function toStructural({ anyOf, propertyNames: _, ...field }: FieldSchema): FieldSchema {
  if (anyOf) {
    const types = (anyOf as FieldSchema[]).map((option) => option.type).sort();
    if (types.join() !== 'integer,string') throw new Error('A CRD takes no union but that of integer and string.');
    field['x-kubernetes-int-or-string'] = true;
  }
  if (field.minimum === Number.MIN_SAFE_INTEGER) delete field.minimum;
  if (field.maximum === Number.MAX_SAFE_INTEGER) delete field.maximum;
  if (field.properties) delete field.additionalProperties;
  return mapChildren(field, toStructural);
}

function mapChildren(field: FieldSchema, map: (child: FieldSchema, name?: string) => FieldSchema): FieldSchema {
  const { properties, items, additionalProperties } = field;
  return {
    ...field,
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, child]) => [name, map(child, name)])),
    }),
    ...(items && { items: map(items) }),
    ...(additionalProperties && { additionalProperties: map(additionalProperties) }),
  };
}

/** What leaving an optional field out means, in words. */
export function describeDefault(field: FieldSchema): string {
  if (field.whenUnset) return field.whenUnset;
  if (field.default === undefined) return 'none';
  if (typeof field.default === 'string') return field.default;
  const text = JSON.stringify(field.default);
  if (text !== '{}' && text !== '[]') return text;
  return field.properties ? 'the defaults of its fields' : 'none';
}

/**
 * The schema for a CRD. Defaults are stated in the descriptions and never filled in by the API server: the stored spec
 * stays what Git holds, and defaults that depend on other fields work like all the others.
 */
export function toCrdSchema(field: FieldSchema, { stateDefaults }: { stateDefaults: boolean }): FieldSchema {
  const { default: _default, whenUnset: _whenUnset, unit: _unit, ...rest } = field;
  return mapChildren(rest, (child, name) => {
    const converted = toCrdSchema(child, { stateDefaults });
    if (!stateDefaults || name === undefined || field.required?.includes(name)) return converted;
    return { ...converted, description: `${child.description ?? ''} Default: ${describeDefault(child)}.`.trim() };
  });
}

/** Fills in defaults without validating the value, so that an object stored under an older rule still reconciles. */
export function fillDefaults(field: FieldSchema, given: unknown): unknown {
  const value = given ?? cloneDefault(field.default);
  const { items, properties } = field;
  if (items && Array.isArray(value)) return value.map((item) => fillDefaults(items, item));
  if (!properties || !isRecord(value)) return value;
  // This is a plain loop for the sake of speed, since synth and the controller run it for every database.
  const filled: Record<string, unknown> = {};
  for (const name in properties) {
    const child = fillDefaults(properties[name] ?? {}, value[name]);
    if (child !== undefined) filled[name] = child;
  }
  return filled;
}

/** Copies a default. Nearly every default is a scalar or is empty, and `structuredClone` is far too slow for those. */
function cloneDefault(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(cloneDefault);
  if (!isRecord(value)) return value;
  return Object.keys(value).length === 0 ? {} : structuredClone(value);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export interface PrinterColumn {
  readonly name: string;
  readonly type: 'string' | 'integer' | 'boolean' | 'date';
  readonly jsonPath: string;
  /** With priority 1, the column is shown only by `kubectl get -o wide`. */
  readonly priority?: number;
}
