import { type App, Chart } from 'cdk8s';
import { Namespace } from 'cdk8s-plus-27';
import { PostgreSQLCluster, TenantNamespace } from '../../../lib';
import { appClasses, smallDatabase, synthManifests } from '../../support/synth';

function addNamespace(app: App, name: string, syncOptions?: string): void {
  const annotations = syncOptions ? { 'argocd.argoproj.io/sync-options': syncOptions } : undefined;
  new Namespace(new Chart(app, 'namespaces'), 'plain', { metadata: { name, annotations } });
}

describe.each(appClasses)('in %s, a plain Namespace', (_, Class) => {
  const besideDatabase = (name: string, syncOptions?: string) =>
    synthManifests((app) => {
      addNamespace(app, name, syncOptions);
      new PostgreSQLCluster(new Chart(app, 'billing', { namespace: 'billing' }), 'db', smallDatabase);
    }, Class);

  test.each([undefined, 'Prune=false', 'Delete=false'])('that holds a database is an error with %s', (options) => {
    expect(() => besideDatabase('billing', options)).toThrow(
      /\[namespaces\/plain.*holds the database at billing\/db.*sync-options: Prune=false,Delete=false/,
    );
  });

  test('that Argo CD never removes, or that holds no database, is written', () => {
    expect(besideDatabase('billing', 'Delete=false, ServerSideApply=true, Prune=false')).toHaveLength(2);
    expect(besideDatabase('other')).toHaveLength(2);
  });

  test("with a tenant's name is an error", () => {
    const declare = (app: App) => [addNamespace(app, 'billing'), new TenantNamespace(new Chart(app, 't'), 'billing')];
    expect(() => synthManifests(declare, Class)).toThrow('is the namespace of the tenant at t/billing');
  });
});
