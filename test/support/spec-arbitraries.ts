import fc from 'fast-check';
import type { Kind } from '../../lib/api/kind';
import type { FieldSchema } from '../../lib/api/openapi';

/** Values on both sides of the schemas' limits. Every field is offered all of them. */
const samples: unknown[] = [
  ...[-1, 0, 1, 2, 3, 20, 21, 80, 1023, 1024, 5432, 9410, 9411, 65535, 65536, 134217727, 134217728, 1.5, true, false],
  ...['', ' ', 'a', 'A', 'a-b', '-a', '1a', 'a.b', 'a_b', 'a/b', 'é', 'a\n', 'a'.repeat(63), 'a'.repeat(64)],
  ...['11', '12', '18', '19', '14.5', '14.10', '14.05', '14.', '0', '1', '2', '0.7', '700m', '0m', '1500m', '1e3'],
  ...['0Gi', '0.5Ti', '1Gi', '1G', '1024Mi', '1.5Gi', '127Mi', '128Mi', '1Pi', '10GB', '100MB', '8kB'],
  ...['999ms', '1000ms', '4s', '10m', '601s', '1h', '30d', '0d', '4w'],
  ...['0 2 * * *', '*/5 0-23 1,15 jan MON-FRI', '60 * * * *', '* * * *', 'Sun:03:00-Sun:04:00', 'Sun:24:00-Mon:01:00'],
  ...['s3://bucket/path', 's3://bucket/../x', 'https://s3.example.com:9000', 'syslog.example.com:514', '*.example.com'],
  ...['registry.example.com/team', 'postgres:16', '10.0.0.0/8', '10.0.0.1/8', '10.0.0.0/33', '0.0.0.0/0', 'fd00::/64'],
  ...['2024-02-29T23:59:59Z', '2026-02-29T00:00:00Z', '2026-03-01 14:30:00.5+01', '2026-03-01T14:30:00', 'fd00::1'],
];

const keys = [
  ...['a', 'work_mem', 'a.b', 'example.com/team', 'Example.com/team', '', 'a b', 'a'.repeat(64), 'app', 'cluster'],
  ...['port', 'SSL', 'archive_command', 'include', 'hba_file', 'hot_standby', 'hot_standby_feedback'],
  ...['pod-security.kubernetes.io/enforce', 'argocd.argoproj.io/tracking-id', 'app.kubernetes.io/managed-by'],
];

type Path = (string | number)[];

function isValidAt(kind: Kind, path: Path, value: unknown): boolean {
  const spec = path.reduceRight((inner, part) => (typeof part === 'number' ? [inner] : { [part]: inner }), value);
  const field = `spec${path.map((part) => (typeof part === 'number' ? '[0]' : `.${part}`)).join('')}`;
  const { length } = field;
  return !kind
    .validate({ metadata: { name: 'a' }, spec })
    .some((fault) => fault.field.startsWith(field) && /^($|[.[])/.test(fault.field.slice(length)));
}

/** Each field by itself is valid, so that the rules between fields decide. */
function plausible(kind: Kind, field: FieldSchema, path: Path): fc.Arbitrary<unknown> {
  const { properties, items, additionalProperties, required = [] } = field;
  if (properties) {
    const children = Object.entries(properties).map(([name, child]) => {
      const value = plausible(kind, child, [...path, name]);
      return [name, required.includes(name) ? value : fc.option(value, { nil: undefined, freq: path.length ? 3 : 2 })];
    });
    const any = fc.record(Object.fromEntries(children));
    if (!field['x-kubernetes-validations']) return any;
    // Fields that exclude each other seldom do so by chance, and each rule on the whole spec makes a valid one rarer.
    const valid = any.filter((value) => isValidAt(kind, path, JSON.parse(JSON.stringify(value))));
    return fc.oneof({ arbitrary: valid, weight: path.length > 0 ? 5 : 1 }, any);
  }
  if (items) return fc.array(plausible(kind, items, [...path, 0]), { maxLength: 1 });
  if (additionalProperties) {
    const key = fc.constantFrom(...keys.filter((name) => isValidAt(kind, path, { [name]: 'a' })));
    return fc.dictionary(key, plausible(kind, additionalProperties, [...path, 'a']), { maxKeys: 2 });
  }
  const valid = field.enum ?? candidates(field).filter((value) => isValidAt(kind, path, value));
  // A field that needs a sibling is never valid by itself.
  return fc.constantFrom(...(valid.length > 0 ? valid : candidates(field)));
}

function candidates({ type }: FieldSchema): unknown[] {
  const types = type === undefined ? ['string', 'number'] : [type === 'integer' ? 'number' : type];
  return samples.filter((value) => types.includes(typeof value));
}

function slotsOf(value: any): { parent: any; key: string }[] {
  if (typeof value !== 'object') return [];
  return Object.keys(value).flatMap((key) => [{ parent: value, key }, ...slotsOf(value[key])]);
}

const mutation = fc.record({
  how: fc.constantFrom('none', 'none', 'replace', 'replace', 'misspell', 'misspell', 'add', 'remove'),
  // Unbiased, since fast-check would otherwise favour the first few fields.
  where: fc.noBias(fc.nat()),
  sample: fc.constantFrom(...samples),
  key: fc.constantFrom(...keys),
  character: fc.constantFrom(...'019aZ.-_/:*, \n', ''),
});

/** Specs that are valid, or one slip away from it. */
export function specsOf(kind: Kind): fc.Arbitrary<Record<string, unknown>> {
  return fc
    .tuple(plausible(kind, kind.specSchema(), []), mutation)
    .map(([given, { how, where, sample, key, character }]) => {
      const spec = JSON.parse(JSON.stringify(given));
      const wanted = how === 'misspell' ? 'string' : how === 'add' ? 'object' : undefined;
      const slots = slotsOf(spec).filter((slot) => !wanted || typeof slot.parent[slot.key] === wanted);
      const slot = slots[where % slots.length];
      if (!slot) return spec;
      const old = slot.parent[slot.key];
      const at = where % (old.length + 1);
      if (how === 'replace') slot.parent[slot.key] = sample;
      if (how === 'misspell') slot.parent[slot.key] = old.slice(0, at) + character + old.slice(at + (where % 2));
      if (how === 'add' && !Array.isArray(old)) old[key] = 'a';
      if (how === 'remove' && !Array.isArray(slot.parent)) delete slot.parent[slot.key];
      return spec;
    });
}
