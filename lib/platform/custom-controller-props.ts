import { z } from 'zod';
import { dnsLabel, imageReference, objectName, text } from '../api/schema/fields';
import { isRecord } from '../api/schema/openapi';
import { avoids, withRules } from '../api/schema/rules';
import { type FieldError, findCycle, findFieldErrors } from '../api/schema/validation';

const name = withRules(
  text(/^[a-z]([-a-z0-9]*[a-z0-9])?$/, 55, {
    problem: 'cannot name a Service',
    fix: 'Use lower-case letters, digits and "-", starting with a letter, like website-controller.',
  }),
  {
    ...avoids(/^(howdah(-.*)?|kube-.*|default|argocd|admin|edit|view|cluster-admin)$/),
    problem: 'is the name of a namespace or role of Kubernetes, Argo CD or Howdah',
    fix: 'Choose another, like website-controller.',
  },
);

const version = text(/^v[1-9][0-9]*((alpha|beta)[1-9][0-9]*)?$/, 63, {
  problem: 'is not a version that Kubernetes can put in order',
  fix: 'Write it like v1, v2beta1 or v1alpha1.',
});

const plural = text(/^[a-z]([-a-z0-9]*[a-z0-9])?$/, 63, {
  problem: 'is not a name for a resource',
  fix: 'Write it in lower case, like websites.',
});

/** Checks a kind's names at synth. The API server would otherwise refuse them only when the CRD is synced. */
const kind = z.object({
  definition: z
    .object({
      group: text(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)+$/, 253, {
        problem: 'is not an API group',
        fix: 'Use a domain of yours, with a dot and no version, like web.example.com.',
      }),
      version,
      kind: text(/^[A-Z][A-Za-z0-9]*$/, 63, { problem: 'is not a kind', fix: 'Write it like Website.' }),
      plural,
      shortNames: z.array(plural).optional(),
    })
    .describe('Pass what defineKind returns.'),
  olderVersions: z.array(z.object({ version })).optional(),
});

const words = z.array(z.string());

const propsSchema = z.strictObject({
  id: name,
  image: imageReference.describe("The image whose entrypoint calls the runtime's runController."),
  kinds: z.array(kind).describe('The kinds that it defines.'),
  owns: z.array(z.object({ apiVersion: z.string(), plural })).optional(),
  rules: z
    .array(z.strictObject({ apiGroups: words, resources: words, verbs: words, resourceNames: words.optional() }))
    .optional(),
  namespace: dnsLabel.optional(),
  imagePullSecrets: z.array(objectName).optional(),
  env: z.record(z.string(), z.string()).optional(),
});

export function findControllerErrors(id: string, props: object | undefined): FieldError[] {
  const cycle = findCycle(props, (value) => '_zod' in value);
  return cycle ? [cycle] : findFieldErrors(propsSchema, withoutSchemas({ ...props, id }));
}

/**
 * Replaces zod's schemas with empty objects. They are large and refer to themselves, and `findFieldErrors` walks
 * everything that it is given.
 */
function withoutSchemas(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutSchemas);
  if (!isRecord(value)) return value;
  const members = '_zod' in value ? [] : Object.entries(value);
  return Object.fromEntries(members.map(([key, member]) => [key, withoutSchemas(member)]));
}
