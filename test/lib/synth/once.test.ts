import { ApiObject, Chart, JsonPatch, Lazy } from 'cdk8s';
import { Policy, policyRules, PostgreSQLCluster } from '../../../lib';
import { appClasses, smallDatabase, synthFiles, synthManifests } from '../../support/synth';

describe.each(appClasses)('in %s', (_, Class) => {
  /** Counts how often one database is rendered and checked, when this many teams connect to it. */
  function workFor(teams: number): Record<string, number> {
    const work = { rendered: 0, judged: 0 };
    synthFiles((app) => {
      const holds = (): boolean => ++work.judged > 0;
      new Policy(app, 'all', { rules: [policyRules.database({ field: 'spec', holds, problem: 'p', fix: 'F.' })] });
      const version = Lazy.any({ produce: () => (work.rendered++, '17') });
      new PostgreSQLCluster(new Chart(app, 'db', { namespace: 'billing' }), 'db', { ...smallDatabase, version });
      for (let team = 0; team < teams; team++) {
        const chart = new Chart(app, `team-${team}`, { namespace: 'billing' });
        const pod = new ApiObject(chart, 'pod', {
          apiVersion: 'v1',
          kind: 'Pod',
          spec: { containers: [{ name: 'a' }] },
        });
        PostgreSQLCluster.fromName(chart, 'db').connect(pod);
      }
    }, Class);
    return work;
  }

  test('a database is rendered once for the checks and once for its file, however many charts there are', () => {
    expect([workFor(1), workFor(10)]).toEqual([
      { rendered: 2, judged: 1 },
      { rendered: 2, judged: 1 },
    ]);
  });

  test('each synth sees what has changed since the last synth, even if that one failed', () => {
    const app = new Class();
    const db = new PostgreSQLCluster(new Chart(app, 'billing', { namespace: 'billing' }), 'db', smallDatabase);
    expect(app.synthYaml()).toContain('instances: 1');
    db.addJsonPatch(JsonPatch.replace('/spec/instances', 0));
    expect(() => app.synthYaml()).toThrow('spec.instances = 0');
    db.addJsonPatch(JsonPatch.replace('/spec/instances', 2));
    expect(db.node.validate()).toEqual([]);
    expect(app.synthYaml()).toContain('instances: 2');
  });

  test("what a user's own validation changes is still written", () => {
    const [manifest] = synthManifests((app) => {
      const db = new PostgreSQLCluster(new Chart(app, 'billing', { namespace: 'billing' }), 'db', smallDatabase);
      db.node.addValidation({ validate: () => (db.metadata.addLabel('late', 'true'), []) });
    }, Class);
    expect(manifest.metadata.labels).toEqual({ late: 'true' });
  });
});

test('a rule that is called outside a synth judges the manifest as it is now', () => {
  const { holds } = policyRules.minInstances(3);
  const manifest = { apiVersion: '', kind: '', metadata: { name: 'db' }, spec: { ...smallDatabase } };
  expect(holds(manifest, [])).toBe(false);
  Object.assign(manifest.spec, { instances: 3 });
  expect(holds(manifest, [])).toBe(true);
});
