import { defineKind, integer, type KindDefinition, map, optional, withRules, z } from '../../lib/schema';
import { compareCrds, readCrds } from '../../scripts/compatibility/crds';

const fields = {
  size: integer(1, 10, 'Change it.').describe('The size.'),
  name: optional(z.string().min(1).max(20), 'The name.'),
  code: optional(z.string().regex(/^[a-z]+$/), 'The code.'),
  mode: z.enum(['Fast', 'Slow']).default('Fast').describe('The mode.'),
  limit: optional(z.int(), 'The limit.', 'twice the size'),
  hosts: optional(z.array(z.strictObject({ port: z.int() })).max(5), 'The hosts.'),
  labels: optional(map(z.string().max(10), 8), 'The labels.'),
};
const RULE = '!has(self.limit) || self.limit > self.size';
const advice = { holds: () => true, problem: 'is wrong', fix: 'Change it.' };

type Change = Partial<KindDefinition<z.ZodType, z.ZodType>>;

function specWith(changed: Record<string, z.ZodType | undefined>, rules = [RULE]): Change {
  const shape = Object.fromEntries(Object.entries({ ...fields, ...changed }).filter(([, field]) => field));
  return { spec: withRules(z.strictObject(shape), ...rules.map((cel) => ({ cel, ...advice }))) };
}

function crdWith(change: Change) {
  return defineKind({
    ...{ group: 'example.org', version: 'v1', kind: 'Pool', plural: 'pools', shortNames: ['pl'], namespaced: true },
    description: 'A pool.',
    spec: specWith({}).spec!,
    status: z.object({ ready: z.boolean().optional() }),
    columns: [{ name: 'Size', type: 'integer', jsonPath: '.spec.size' }],
    ...change,
  }).crd();
}

const findCrdBreaks = (crd: ReturnType<typeof crdWith>): string[] =>
  compareCrds(readCrds([crdWith({})]), readCrds([crd])).map((line) => line.replace('pools.example.org', ''));

const extra = { extra: z.object({ on: z.boolean().optional() }).optional() };
const withRule = (rule: string): [Change, string] => [
  specWith(extra, [RULE, rule]),
  `/v1.spec: has a new or changed rule: ${rule}`,
];

test.each<[string, Change, ...string[]]>([
  ['a removed field', specWith({ name: undefined }), '/v1.spec.name: was removed'],
  ['a renamed field', specWith({ name: undefined, title: fields.name }), '/v1.spec.name: was removed'],
  ['a removed field of the status', { status: z.object({}) }, '/v1.status.ready: was removed'],
  [
    'a changed type in a list',
    specWith({ hosts: optional(z.array(z.strictObject({ port: z.string() })), '') }),
    '/v1.spec.hosts[].port: the type changed from integer to string',
  ],
  ['a field that is now required', specWith({ name: z.string() }), '/v1.spec.name: is now required'],
  ['a new required field', specWith({ zone: z.string() }), '/v1.spec.zone: is new, and required'],
  ['a higher minimum', specWith({ size: integer(2, 10, '') }), '/v1.spec.size: the minimum changed from 1 to 2'],
  ['a lower maximum', specWith({ size: integer(1, 9, '') }), '/v1.spec.size: the maximum changed from 10 to 9'],
  [
    'a new bound',
    specWith({ limit: optional(z.int().max(9), '', 'twice the size') }),
    '/v1.spec.limit: the maximum changed from none to 9',
  ],
  [
    'tighter lengths',
    specWith({ name: optional(z.string().min(2).max(19), '') }),
    '/v1.spec.name: the minLength changed from 1 to 2',
    '/v1.spec.name: the maxLength changed from 20 to 19',
  ],
  [
    'a shorter list',
    specWith({ hosts: optional(fields.hosts.unwrap().max(4), '') }),
    '/v1.spec.hosts: the maxItems changed from 5 to 4',
  ],
  [
    'a smaller map',
    specWith({ labels: optional(map(z.string().max(9), 7), '') }),
    '/v1.spec.labels: the maxProperties changed from 8 to 7',
    '/v1.spec.labels[*]: the maxLength changed from 10 to 9',
  ],
  [
    'another pattern',
    specWith({ code: optional(z.string().regex(/^a+$/), '') }),
    '/v1.spec.code: the pattern changed from ^[a-z]+$ to ^a+$',
  ],
  [
    'a removed enum value',
    specWith({ mode: z.enum(['Fast']).default('Fast') }),
    '/v1.spec.mode: the value Slow was removed',
  ],
  ['a new enum', specWith({ code: optional(z.enum(['a', 'b']), '') }), '/v1.spec.code: now takes only a, b'],
  [
    'a changed default',
    specWith({ mode: z.enum(['Fast', 'Slow']).default('Slow') }),
    '/v1.spec.mode: the default changed from Fast to Slow',
  ],
  [
    'a changed default in words',
    specWith({ limit: optional(z.int(), '', 'the size') }),
    '/v1.spec.limit: the default changed from twice the size to the size',
  ],
  [
    'a default for a field that had none',
    specWith({ name: z.string().default('a') }),
    '/v1.spec.name: the default changed from none to a',
  ],
  ['a new rule', ...withRule('self.size != 7')],
  ['a rule that asks for a new field', ...withRule('has(self.extra) || self.size < 5')],
  ['a rule that an old field guards', ...withRule('!has(self.name) || has(self.extra)')],
  ['a rule with a guard on one part', ...withRule('(!has(self.extra) || self.size > 2) && self.size < 5')],
  ['a rule with a guard in its condition', ...withRule('!has(self.extra) || self.size > 2 ? self.size < 5 : true')],
  ['a rule with a guard in a string', ...withRule('self.name == "a || !has(self.extra) || b"')],
  [
    'a rule with fewer alternatives',
    specWith({}, ['!has(self.limit)']),
    '/v1.spec: has a new or changed rule: !has(self.limit)',
  ],
  [
    'a new rule on changes',
    { changeRules: [{ rule: 'self.spec == oldSelf.spec', message: 'is fixed' }] },
    '/v1: has a new or changed rule: self.spec == oldSelf.spec',
  ],
  ['a version that is gone', { version: 'v2' }, '/v1: is no longer served'],
  ['a renamed CRD', { plural: 'ponds' }, ': was removed'],
  ['another scope', { namespaced: false }, ': scope Namespaced was removed'],
  ['a removed short name', { shortNames: [] }, ': shortNames pl was removed'],
  ['a removed column', { columns: [] }, '/v1: column Size was removed'],
])('%s is a break', (_, change, ...breaks) => {
  expect(findCrdBreaks(crdWith(change))).toEqual(breaks);
});

test('a version that is listed but not served is a break', () => {
  const crd: any = crdWith({});
  crd.spec.versions[0].served = false;
  expect(findCrdBreaks(crd)).toEqual(['/v1: is no longer served']);
});

test.each<[string, Change]>([
  ['a new optional field, with rules and required fields', specWith({ zone: z.object({ a: fields.size }).optional() })],
  ['a field that is now optional', specWith({ size: fields.size.default(1) })],
  ['wider bounds', specWith({ size: integer(0, 11, ''), labels: optional(map(z.string(), 9), '') })],
  ['a pattern that is gone', specWith({ code: optional(z.string(), '') })],
  ['a new enum value', specWith({ mode: z.enum(['Fast', 'Slow', 'Off']).default('Fast') })],
  ['other words', specWith({ size: integer(1, 10, 'Other advice.').describe('Other words.') })],
  ['a rule that is gone', specWith({}, [])],
  ['a rule with one more alternative', specWith({}, [`${RULE} || self.limit == 0`])],
  ['a rule on a new field', withRule('self.size > 2 || !has(self.extra)')[0]],
  ['a rule on a new field further down', withRule('!(has(self.extra) && has(self.extra.on)) || self.size > 2')[0]],
  ['a new short name', { shortNames: ['pl', 'po'] }],
])('%s is none', (_, change) => {
  expect(findCrdBreaks(crdWith(change))).toEqual([]);
});
