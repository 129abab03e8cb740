import { z } from 'zod';
import { annotations, dnsLabel, labels, optional } from './fields';
import type { Kind } from './kind';
import { matches, type Rule, withRules } from './rules';

const anyName: Rule<string> = {
  ...matches(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/),
  problem: 'is not a valid name',
  fix: 'Use lower-case letters, digits, "-" and ".", with a letter or digit at each end.',
};

/**
 * The metadata that the API server sets. `kubectl get -o yaml` prints these fields, and `kubectl apply` accepts them.
 */
const SERVER_FIELDS = [
  ...['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields', 'selfLink'],
  ...['deletionTimestamp', 'deletionGracePeriodSeconds'],
];
const serverOwned = optional(z.unknown(), 'Kubernetes or the controller writes it.');

const schemas = new WeakMap<Kind, z.ZodType>();

/** The schema of a kind's manifest as a person may write it, including the parts that no CRD describes. */
export function getManifestSchema(kind: Kind): z.ZodType {
  const { description, nameRules = [], spec } = kind.definition;
  const schema =
    schemas.get(kind) ??
    z
      .strictObject({
        apiVersion: z.literal(kind.apiVersion).describe("The kind's group and version."),
        kind: z.literal(kind.kind).describe(description),
        metadata: z
          .strictObject({
            name: withRules(z.string().max(253), ...nameRules, anyName).describe("The object's name."),
            generateName: optional(z.string(), 'The start of a name that `kubectl create` completes.'),
            namespace: optional(dnsLabel, "The object's namespace.", "kubectl's or the Application's"),
            labels: optional(labels, "The object's labels."),
            annotations: optional(annotations, "The object's annotations."),
            finalizers: optional(z.array(z.string()), 'What must be done before the object goes.'),
            ownerReferences: optional(z.array(z.unknown()), 'The objects with which this one goes.'),
            ...Object.fromEntries(SERVER_FIELDS.map((name) => [name, serverOwned])),
          })
          .describe("The object's name, namespace and labels."),
        spec,
        status: serverOwned,
      })
      .describe(description);
  schemas.set(kind, schema);
  return schema;
}
