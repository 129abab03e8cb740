import type { App } from 'cdk8s';
import type { KubeObject } from '../../kube/objects';
import { namespacedResource } from '../../kube/resources';
import { GitOps, type GitOpsProps } from '../../lib';
import { client } from './client';
import { eventually } from './eventually';
import { commitFiles, gitUrl, refreshApplication } from './git';
import { kubectlApply } from './kubectl';
import { uniqueName } from './namespaces';
import { type AppClass, synthFiles } from './synth';

/** The fields of an Argo CD Application that tests read. */
export interface Application extends KubeObject {
  status?: {
    sync?: { status?: string; revision?: string };
    health?: { status?: string };
    operationState?: {
      phase: string;
      message?: string;
      startedAt: string;
      retryCount?: number;
      syncResult?: { resources?: { kind: string; message?: string }[] };
    };
    resources?: { kind: string; name: string }[];
  };
}

export const Applications = namespacedResource<Application>('argoproj.io/v1alpha1', 'Application', 'applications');
const Projects = namespacedResource('argoproj.io/v1alpha1', 'AppProject', 'appprojects');
const namespace = 'argocd';

export function applicationStatus(name: string): Promise<Application['status']> {
  return client.get(Applications, { namespace, name }).then((application) => application?.status);
}

/** A cdk8s app with its own `GitOps` construct, which Argo CD syncs from a folder of the sandbox's repository. */
export class GitOpsRepository {
  readonly prefix = uniqueName('repo');
  private rootApplied = false;

  constructor(private readonly Class?: AppClass) {}

  /** Synthesizes and commits, and the first time also applies the root Application. Returns the revision. */
  async commit(message: string, declare: (app: App) => unknown, props: Partial<GitOpsProps> = {}): Promise<string> {
    const { prefix } = this;
    const files = synthFiles((app) => {
      declare(app);
      // argocd-cm belongs to the platform's own root Application.
      new GitOps(app, 'gitops', { repoUrl: gitUrl(), path: prefix, prefix, healthChecks: false, ...props });
    }, this.Class);
    const inFolder = Object.entries(files).map(([name, yaml]) => [`${prefix}/${name}`, yaml]);
    const revision = await commitFiles(message, { [prefix]: null, ...Object.fromEntries(inFolder) });
    await this.refresh();
    if (!this.rootApplied) await kubectlApply(files['root.yaml'] ?? files['root.k8s.yaml']!);
    this.rootApplied = true;
    return revision;
  }

  async refresh(): Promise<void> {
    await refreshApplication(...(await this.names(Applications)));
  }

  status(bundle: string): Promise<Application['status']> {
    return applicationStatus(`${this.prefix}-${bundle}`);
  }

  /** Waits until the status of the bundle's Application matches. */
  untilStatus(bundle: string, expected: object): Promise<void> {
    return eventually(async () => expect(await this.status(bundle)).toMatchObject(expected), { timeoutMs: 120_000 });
  }

  /** Deletes the root Application, and then the other Applications with all that they deployed. */
  async deleteApplications(): Promise<void> {
    await client.delete(Applications, { namespace, name: `${this.prefix}-root` });
    await eventually(async () => {
      const names = await this.names(Applications);
      for (const name of names) await client.delete(Applications, { namespace, name });
      expect(names).toEqual([]);
    });
  }

  async remove(): Promise<void> {
    await this.deleteApplications();
    for (const name of await this.names(Projects)) await client.delete(Projects, { namespace, name });
    await commitFiles(`Remove ${this.prefix}`, { [this.prefix]: null });
  }

  private async names(resource: typeof Projects): Promise<string[]> {
    const objects = await client.list(resource, { namespace });
    return objects.map(({ metadata }) => metadata.name).filter((name) => name.startsWith(`${this.prefix}-`));
  }
}
