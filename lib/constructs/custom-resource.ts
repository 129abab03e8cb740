import { ApiObject, type ApiObjectMetadata } from 'cdk8s';
import type { Construct } from 'constructs';
import { z } from 'zod';
import { annotations, dnsLabel, labels } from '../api/schema/fields';
import type { Kind, SpecOf } from '../api/schema/kind';
import { findCycle, findFieldErrors, formatFieldError } from '../api/schema/validation';
import { findSchemaErrors } from '../checks/declared';
import { checkWholeApp } from '../synth/app-checks';
import { renderManifest } from '../synth/construct-tree';
import { SynthError } from '../synth/diagnostics';
import { validateOnce } from '../synth/once';
import { findLoneSurrogates, withSafeQuoting } from '../synth/yaml';
import { withoutEmptySections } from './empty-sections';
import { isLazy, unitsToText } from './units';

interface Manifest {
  metadata: { namespace?: string };
  spec?: Record<string, unknown>;
}

// The API server checks metadata for every kind, so a CRD does not describe it. It is checked here because cdk8s' type
// for metadata accepts any key.
const commonMetadata = z.object({
  metadata: z.strictObject({
    // Each kind has rules of its own for the name.
    name: z.unknown(),
    namespace: dnsLabel.optional(),
    labels: labels.optional(),
    annotations: annotations.optional(),
    finalizers: z.array(z.string()).optional(),
    ownerReferences: z.array(z.unknown()).optional(),
  }),
});

/** The props of a kind's construct: its spec, and metadata. The name is the construct's id by default. */
export type PropsOf<K extends Kind> = NonNullable<SpecOf<K>> & { readonly metadata?: ApiObjectMetadata };

/** An object of a kind from `defineKind`. It is validated as it will be written, so JSON patches are checked too. */
export abstract class CustomResource extends ApiObject {
  readonly #kind: Kind;

  protected constructor(scope: Construct, id: string, kind: Kind, props: { readonly metadata?: ApiObjectMetadata }) {
    const { metadata, ...spec } = props;
    const cycle = findCycle({ metadata, spec }, isLazy);
    // This throws at once, since cdk8s would overflow its stack before any validation runs.
    if (cycle) throw new SynthError([`[${scope.node.path}/${id}] ${formatFieldError(cycle)}`]);
    super(scope, id, {
      apiVersion: kind.apiVersion,
      kind: kind.kind,
      metadata: { ...metadata, name: metadata?.name ?? id },
      spec: unitsToText(spec, kind.specSchema()),
    });
    this.#kind = kind;
    checkWholeApp(this);
    validateOnce(this, () => {
      const manifest = renderManifest(this);
      const { metadata } = manifest;
      const errors = [...findFieldErrors(commonMetadata, { metadata }), ...findSchemaErrors(manifest, kind)];
      return [...errors, ...findLoneSurrogates(manifest)].map(formatFieldError);
    });
  }

  override toJson(): Manifest {
    const { spec: given, ...manifest } = super.toJson() as Manifest;
    const spec = withoutEmptySections(given, this.#kind.specSchema()) as Manifest['spec'];
    // cdk8s gives every object its chart's namespace, even an object of a cluster-scoped kind.
    if (!this.#kind.namespaced) delete manifest.metadata.namespace;
    return withSafeQuoting({ ...manifest, ...(spec !== undefined && { spec }) });
  }
}
