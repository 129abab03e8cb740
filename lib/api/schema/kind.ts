import { z } from 'zod';
import { convertObject, type OlderVersion, type Versioned } from './conversion';
import { type FieldSchema, fillDefaults, type PrinterColumn, toCrdSchema, toFieldSchema } from './openapi';
import { type CelValidation, type Rule, withRules } from './rules';
import { type FieldError, findFieldErrors } from './validation';

export interface KindDefinition<Spec extends z.ZodType, Status extends z.ZodType> {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
  readonly shortNames?: readonly string[];
  readonly namespaced: boolean;
  readonly description: string;
  /** Rules on `metadata.name`, which their CEL calls `self`. */
  readonly nameRules?: readonly Rule<string>[];
  /** Built with `section()`, the whole spec is optional. */
  readonly spec: Spec;
  readonly status: Status;
  /** Age is added at the end. */
  readonly columns: readonly PrinterColumn[];
  /** Rules that compare `self` with `oldSelf`. Only the API server knows both, so synth cannot check these rules. */
  readonly changeRules?: readonly CelValidation[];
}

export interface CustomResourceDefinition {
  readonly apiVersion: 'apiextensions.k8s.io/v1';
  readonly kind: 'CustomResourceDefinition';
  readonly metadata: { readonly name: string };
  readonly spec: Record<string, unknown>;
}

/** Where the API server finds a conversion webhook. */
export interface WebhookService {
  readonly namespace: string;
  readonly name: string;
  readonly port: number;
}

/** A custom kind. Its first four fields also make it a `Resource` for the Kubernetes client. */
export interface Kind<Spec extends z.ZodType = z.ZodType, Status extends z.ZodType = z.ZodType> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
  readonly group: string;
  readonly definition: KindDefinition<Spec, Status>;
  readonly olderVersions: readonly OlderVersion[];
  /** Never set: it only carries the objects' type to the client and the runtime. */
  readonly objectType?: CustomObject<z.input<Spec>, z.output<Status>>;
  /** Every error that the API server would find in a new object, and unknown fields. */
  validate(object: { readonly metadata?: unknown; readonly spec?: unknown }): FieldError[];
  /** The spec with its constant defaults filled in. It does not validate. */
  withDefaults(spec: z.input<Spec>): z.output<Spec>;
  /** The object in another of the kind's versions, as its webhook answers. */
  convert(object: Versioned, apiVersion: string): Versioned;
  /** @internal */
  specSchema(): FieldSchema;
  /** A kind with older versions needs the `webhook`. */
  crd(webhook?: WebhookService): CustomResourceDefinition;
}

/** A spec as users write it. */
export type SpecOf<K extends Kind> = z.input<K['definition']['spec']>;
/** A spec after `withDefaults`. */
export type DefaultedSpecOf<K extends Kind> = z.output<K['definition']['spec']>;
export type StatusOf<K extends Kind> = z.output<K['definition']['status']>;

export interface ObjectMetadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
}

export interface CustomObject<Spec, Status> {
  apiVersion: string;
  kind: string;
  metadata: ObjectMetadata;
  spec: Spec;
  status?: Status;
}

/** A complete object, as the API server returns it. */
export type ObjectOf<K extends Kind> = CustomObject<SpecOf<K>, StatusOf<K>>;

/** Turns one definition into types, defaults, validation and a CRD, so that none of them can drift from the others. */
export function defineKind<Spec extends z.ZodType, Status extends z.ZodType>(
  definition: KindDefinition<Spec, Status>,
): Kind<Spec, Status> {
  return buildKind(definition, []);
}

/** The same kind, served in one more version. Its controller converts between them. */
export function withOlderVersion<Spec extends z.ZodType, Status extends z.ZodType, Older extends z.ZodType>(
  kind: Kind<Spec, Status>,
  older: OlderVersion<Older, NoInfer<Spec>>,
): Kind<Spec, Status> {
  if ([kind.definition, ...kind.olderVersions].some(({ version }) => version === older.version)) {
    throw new Error(`version = "${older.version}": ${kind.kind} has this version already. Give it another name.`);
  }
  return buildKind(kind.definition, [...kind.olderVersions, older]);
}

function buildKind<Spec extends z.ZodType, Status extends z.ZodType>(
  definition: KindDefinition<Spec, Status>,
  olderVersions: readonly OlderVersion[],
): Kind<Spec, Status> {
  const { group, version, kind, plural, namespaced, spec } = definition;
  const name = withRules(z.string().max(253), ...(definition.nameRules ?? []));
  const objectSchema = z.object({ metadata: z.object({ name }), spec });
  const specSchema = (): FieldSchema => toFieldSchema(spec);
  const versions = {
    ...definition,
    olderVersions,
    findSpecErrors: (given: unknown) => findFieldErrors(objectSchema, { spec: given }),
  };
  return {
    apiVersion: `${group}/${version}`,
    kind,
    plural,
    namespaced,
    group,
    definition,
    olderVersions,
    validate: (object) => findFieldErrors(objectSchema, object),
    withDefaults: (given) => fillDefaults(specSchema(), given) as z.output<Spec>,
    convert: (object, apiVersion) => convertObject(versions, object, apiVersion),
    specSchema,
    crd: (webhook) => buildCrd(definition, olderVersions, toFieldSchema(name), webhook),
  };
}

type AnyDefinition = KindDefinition<z.ZodType, z.ZodType>;

function buildCrd(
  definition: AnyDefinition,
  olderVersions: readonly OlderVersion[],
  name: FieldSchema,
  webhook: WebhookService | undefined,
): CustomResourceDefinition {
  const { group, kind, plural, shortNames, namespaced } = definition;
  // With no webhook the API server would only relabel objects, and then drop the fields that do not fit.
  if (olderVersions.length > 0 && !webhook) {
    throw new Error(`${kind} has older versions, so its CRD needs a webhook. Install it with a CustomController.`);
  }
  const older = olderVersions.map(({ version, spec, columns = [], changeRules }) => ({
    ...buildCrdVersion({ ...definition, version, spec, columns, changeRules }, name),
    storage: false,
    deprecated: true,
  }));
  const conversion = {
    strategy: 'Webhook',
    webhook: { conversionReviewVersions: ['v1'], clientConfig: { service: webhook } },
  };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: namespaced ? 'Namespaced' : 'Cluster',
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), ...(shortNames && { shortNames }) },
      versions: [buildCrdVersion(definition, name), ...older],
      ...(older.length > 0 && { conversion }),
    },
  };
}

function buildCrdVersion(definition: AnyDefinition, name: FieldSchema): object {
  const { version, description, spec, status, columns, changeRules } = definition;
  const openAPIV3Schema = {
    type: 'object',
    description,
    ...(!spec.safeParse(undefined).success && { required: ['spec'] }),
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object', properties: { name } },
      spec: toCrdSchema(toFieldSchema(spec), { stateDefaults: true }),
      status: toCrdSchema(toFieldSchema(status), { stateDefaults: false }),
    },
    ...(changeRules && { 'x-kubernetes-validations': changeRules }),
  };
  const age: PrinterColumn = { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' };
  return {
    name: version,
    served: true,
    storage: true,
    subresources: { status: {} },
    additionalPrinterColumns: [...columns, age],
    schema: { openAPIV3Schema },
  };
}
