import { Document, Scalar, visit } from 'yaml';
import { isRecord } from '../api/openapi';

/** Strings that cdk8s leaves bare, though YAML 1.2 or Kubernetes' parser reads them as something else: `0o7`, `=`. */
const AMBIGUOUS = /^([-+]?\.?\d[\da-fox_.+-]*|=|<<)$/i;

/** Used again and again, since making its schema costs more than writing a small value. */
const document: Document = new Document(null, { version: '1.1', compat: 'core' });

/** YAML in which every string is still that string, under YAML 1.1 and 1.2 alike. */
export function toYaml(value: unknown): string {
  document.contents = document.createNode(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar: (_, node) => {
      if (typeof node.value === 'string' && AMBIGUOUS.test(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document.toString({ lineWidth: 0 });
}

/**
 * Makes a plain cdk8s `App`, whose writer takes no options, quote those strings too. That writer calls `toJSON` and
 * keeps the style of the scalars in the result; to everything else the manifest is unchanged.
 */
export function withSafeQuoting<T extends object>(manifest: T): T {
  return Object.defineProperty(manifest, 'toJSON', { value: () => quoteAmbiguous(manifest) });
}

function quoteAmbiguous(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(quoteAmbiguous);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, quoteAmbiguous(v)]));
  if (typeof value !== 'string' || !AMBIGUOUS.test(value)) return value;
  return Object.assign(new Scalar(value), { type: Scalar.QUOTE_DOUBLE });
}
