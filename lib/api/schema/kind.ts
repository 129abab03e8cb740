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
  /** The rules for `metadata.name`. In their CEL, the name is `self`. */
  readonly nameRules?: readonly Rule<string>[];
  /** The schema of the spec. If it is built with `section()`, an object may leave out the whole spec. */
  readonly spec: Spec;
  readonly status: Status;
  /** The columns of `kubectl get`. The column Age is added at the end. */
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
  /** This field is never set. It only passes the type of the kind's objects to the client and the runtime. */
  readonly objectType?: CustomObject<z.input<Spec>, z.output<Status>>;
  /** Returns every error that the API server would find in a new object, and an error for each unknown field. */
  validate(object: { readonly metadata?: unknown; readonly spec?: unknown }): FieldError[];
  /** The spec with its constant defaults filled in. It does not validate. */
  withDefaults(spec: z.input<Spec>): z.output<Spec>;
  /** Converts an object to another version of the kind, as the conversion webhook does. */
  convert(object: Versioned, apiVersion: string): Versioned;
  /** @internal */
  specSchema(): FieldSchema;
  /** Builds the CRD. `webhook` is required if the kind has older versions. */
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

/** Returns the same kind, served in one more version. The kind's controller converts objects between the versions. */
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
  // Without a webhook, the API server would only change an object's `apiVersion`, and then drop the fields that do not
  // fit that version.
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
