import { mkdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import type { Volume } from '../../kube/resources';
import { writeAtomically } from '../atomic-file';
import { runningAsRoot } from '../layout';
import type { Data } from './container-environment';
import type { LocalPod } from './local-pod';

type Source = NonNullable<NonNullable<Volume['projected']>['sources']>[number];

interface File {
  readonly path: string;
  readonly content: Buffer;
  readonly mode?: number;
}

/** The API server extends the default token to a year, but expects it to be replaced within the requested hour. */
const TOKEN_RENEWAL_SHARE = 0.8;

function selectFiles(what: string, data: Data | undefined, { items, optional }: NonNullable<Source['secret']>): File[] {
  if (!data && !optional) throw new Error(`${what} not found`);
  if (!items) return [...(data ?? [])].map(([key, content]) => ({ path: key, content }));
  return items.flatMap((item) => {
    const content = data?.get(item.key);
    if (!content && !optional) throw new Error(`${what} has no key "${item.key}"`);
    return content ? [{ path: item.path, content, mode: item.mode }] : [];
  });
}

/** A volume whose files come from the API: Secret, ConfigMap, downward API and token, alone or together. */
export class ProjectedVolume {
  private readonly sources: Source[];
  private readonly defaultMode: number;
  private readonly tokens = new Map<string, { token: string; renewAt: number }>();
  private written = new Map<string, Buffer>();

  constructor(
    private readonly localPod: LocalPod,
    { secret, configMap, downwardAPI, projected }: Volume,
    private readonly folder: string,
  ) {
    this.sources = projected?.sources ?? [
      { secret: secret && { ...secret, name: secret.secretName }, configMap, downwardAPI },
    ];
    this.defaultMode = (projected ?? secret ?? configMap ?? downwardAPI)?.defaultMode ?? 0o644;
  }

  async refresh(): Promise<void> {
    const files = (await Promise.all(this.sources.map((source) => this.readFiles(source)))).flat();
    const current = new Map(files.map((file) => [file.path, file.content]));
    for (const file of files) {
      if (!this.written.get(file.path)?.equals(file.content)) this.write(file);
    }
    for (const name of this.written.keys()) {
      if (!current.has(name)) rmSync(path.join(this.folder, name), { force: true });
    }
    this.written = current;
  }

  private write({ path: name, content, mode = this.defaultMode }: File): void {
    const file = path.join(this.folder, name);
    const group = this.localPod.spec.securityContext?.fsGroup;
    mkdirSync(path.dirname(file), { recursive: true });
    // Without root, the pod's user owns the file, and programs refuse a key that they own if others may read it.
    if (!runningAsRoot) writeAtomically(file, content, mode & 0o700);
    else if (group === undefined) writeAtomically(file, content, mode);
    else writeAtomically(file, content, mode | 0o440, { uid: 0, gid: group });
  }

  private async readFiles({ secret, configMap, downwardAPI, serviceAccountToken }: Source): Promise<File[]> {
    if (secret) return selectFiles(`secret "${secret.name}"`, this.localPod.secret(secret.name ?? ''), secret);
    if (configMap)
      return selectFiles(`configmap "${configMap.name}"`, this.localPod.configMap(configMap.name ?? ''), configMap);
    if (serviceAccountToken) {
      return [{ path: serviceAccountToken.path, content: Buffer.from(await this.token(serviceAccountToken)) }];
    }
    return (downwardAPI?.items ?? []).map((item) => ({
      ...item,
      content: Buffer.from(this.localPod.field(item.fieldRef?.fieldPath ?? '')),
    }));
  }

  private async token(projection: NonNullable<Source['serviceAccountToken']>): Promise<string> {
    const { audience, expirationSeconds = 3600 } = projection;
    const known = this.tokens.get(projection.path);
    if (known && Date.now() < known.renewAt) return known.token;

    const { context, namespace, spec, pod } = this.localPod;
    const boundObjectRef = { apiVersion: 'v1', kind: 'Pod', name: pod.metadata.name, uid: pod.metadata.uid };
    const { status } = await context.client.request<{ status: { token: string } }>({
      method: 'POST',
      path: `/api/v1/namespaces/${namespace}/serviceaccounts/${spec.serviceAccountName}/token`,
      body: { spec: { audiences: audience ? [audience] : undefined, expirationSeconds, boundObjectRef } },
    });
    const renewAt = Date.now() + expirationSeconds * 1000 * TOKEN_RENEWAL_SHARE;
    this.tokens.set(projection.path, { token: status.token, renewAt });
    return status.token;
  }
}
