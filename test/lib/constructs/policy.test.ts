import { ApiObject, type App, Chart } from 'cdk8s';
import { Policy, type PolicyProps, type PolicyRule, policyRules, PostgreSQLCluster } from '../../../lib';
import { type AppClass, appClasses, smallDatabase, synthFiles, synthManifests } from '../../support/synth';

const production: PolicyProps = { namespaces: ['prod-*'], rules: [policyRules.minInstances(3), policyRules.backups()] };

function synth(policy: PolicyProps, spec: object = {}, namespace = 'prod-eu', Class?: AppClass): any[] {
  return synthManifests((app) => {
    new PostgreSQLCluster(new Chart(app, 'team', { namespace }), 'db', { ...smallDatabase, ...spec });
    new Policy(app, 'production', policy);
  }, Class);
}

afterEach(() => jest.restoreAllMocks());

describe.each(appClasses)('in %s', (_, Class) => {
  test('each broken rule is an error that names the policy', () => {
    expect(() => synth(production, {}, 'prod-eu', Class)).toThrow(
      /\[team\/db\] spec.instances = 1: must be at least 3, by the policy production.*\n.*spec.backup = .*must be enabled/,
    );
  });

  test('a database that complies, or lies elsewhere, is written, and the policy adds nothing', () => {
    expect(synth(production, { instances: 3, backup: {} }, 'prod-eu', Class)).toHaveLength(1);
    expect(synth(production, {}, 'preprod-eu', Class)).toHaveLength(1);
  });

  test('admission adds a policy and its binding', () => {
    const kinds = synth({ ...production, admission: true }, {}, 'dev', Class).map(({ kind }) => kind);
    expect(kinds.sort()).toEqual([
      'PostgreSQLCluster',
      'ValidatingAdmissionPolicy',
      'ValidatingAdmissionPolicyBinding',
    ]);
  });
});

test('a policy adds a file only with admission', () => {
  expect(synthFiles((app) => new Policy(app, 'production', production))).toEqual({});
  const files = synthFiles((app) => new Policy(app, 'production', { ...production, admission: true }));
  expect(Object.keys(files)).toEqual(['production-admission.yaml']);
});

test('a policy with the severity warning does not stop synth', () => {
  const warn = jest.spyOn(console, 'warn').mockImplementation(() => {});
  expect(synth({ ...production, severity: 'warning' })).toHaveLength(1);
  expect(warn).toHaveBeenCalledTimes(2);
});

test.each([
  [policyRules.minInstances(2), { instances: 2 }, { instances: 1 }],
  [policyRules.minVersion(16), { version: '16.1' }, { version: '15.9' }],
  [policyRules.backups(), { backup: {} }, { backup: { enabled: false } }],
  [policyRules.minRetention('5w'), { backup: { retention: '35d' } }, { backup: {} }],
  [policyRules.synchronousReplication(), { instances: 3 }, { instances: 2 }],
  [policyRules.tls(), {}, { networking: { ssl: false } }],
  [policyRules.encryption(), { security: { encryption: { enabled: true } } }, {}],
  [policyRules.retainData(), {}, { deletionPolicy: 'Delete' }],
])('the rule on $field accepts a good spec, and refuses a bad one', (rule, good, bad) => {
  expect(synth({ rules: [rule] }, good)).toHaveLength(1);
  expect(() => synth({ rules: [rule] }, bad)).toThrow(`[team/db] ${rule.field}`);
});

test('a rule on another kind sees the entire object, and the other objects of the app', () => {
  const rule: PolicyRule = {
    kind: 'ConfigMap',
    field: 'data.database',
    holds: (manifest: any, all) => all.some(({ metadata }) => metadata.name === manifest.data.database),
    problem: 'names no database',
    fix: 'Declare it.',
  };
  const declare = (database: string) => (app: App) => {
    const chart = new Chart(app, 'team', { namespace: 'team' });
    new Policy(chart, 'links', { rules: [rule] });
    new PostgreSQLCluster(chart, 'db', smallDatabase);
    new ApiObject(chart, 'settings', { apiVersion: 'v1', kind: 'ConfigMap', data: { database } });
  };
  expect(synthManifests(declare('db'))).toHaveLength(2);
  expect(() => synthManifests(declare('bd'))).toThrow('[team/settings] data.database = "bd": names no database');
});

const own = policyRules.database({ field: 'spec', holds: () => true, problem: 'is wrong', fix: 'Fix it.' });

test.each<[object, RegExp]>([
  [{ rules: [] }, /\[production\] rules = \[\]: is too small/],
  [{ rules: [policyRules.backups] }, /rules\[0\] = function: must be an object.*policyRules.backups\(\)/],
  [{ rules: [{ ...own, holds: true }] }, /rules\[0\].holds = true: must be a function/],
  [{ namespaces: [] }, /namespaces = \[\]: is too small/],
  [{ namespaces: ['prod.+'] }, /namespaces\[0\] = "prod.\+": is not the name of a namespace/],
  [{ namespace: 'prod' }, /namespace = "prod": is not a known field/],
  [{ rules: [own], admission: true }, /rules\[0\].cel: is required by admission/],
  [
    { rules: [{ ...own, kind: 'Pod', cel: 'true' }], admission: true },
    /rules\[0\].kind = "Pod": is not PostgreSQLCluster/,
  ],
  [{ rules: [{ ...own, holds: () => JSON.parse('') }] }, /\[team\/db\] .*policy production threw SyntaxError/],
])('%j is refused', (props, expected) => {
  expect(() => synth({ ...production, ...props })).toThrow(expected);
});

test('a bad argument of a rule is refused at once', () => {
  expect(() => policyRules.minInstances(0)).toThrow('policyRules.minInstances = 0: must be from 1 to 20');
  expect(() => policyRules.minRetention('1 month')).toThrow('Write it like 30d or 4w');
});
