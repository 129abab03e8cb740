import type { Container, EnvVar } from '../../kube/resources';
import { ContainerWaitingError } from './pod-status';

export type Data = ReadonlyMap<string, Buffer>;

/** Where a container's variables come from. */
export interface ValueSources {
  secret(name: string): Data | undefined;
  configMap(name: string): Data | undefined;
  field(fieldPath: string): string;
}

/** Rewrites the paths and addresses of a container into those of this machine. */
type Translate = (text: string) => string;

/**
 * Returns a function that replaces each mount path with its folder, where it is a complete path or the start of one.
 * Given `ownAddress`, the function also replaces 0.0.0.0, because a pod that shares the machine's network would
 * otherwise listen on the addresses of all other pods.
 */
export function createTranslator(mounts: ReadonlyMap<string, string>, ownAddress?: string): Translate {
  const folders = new Map([...mounts].map(([mountPath, folder]) => [mountPath.replace(/\/+$/, ''), folder]));
  const paths = [...folders.keys()]
    .sort((a, b) => b.length - a.length)
    .map((mountPath) => mountPath.replace(/[^\w/]/g, '\\$&'));
  const mounted = new RegExp(`(?<![\\w./)-])(?:${paths.join('|')})(?![\\w.-])`, 'g');
  return (text) => {
    const translated =
      paths.length > 0 ? text.replace(mounted, (mountPath) => folders.get(mountPath) ?? mountPath) : text;
    return ownAddress ? translated.replace(/(?<![\w.])0\.0\.0\.0(?![\w./])/g, ownAddress) : translated;
  };
}

/** Expands `$(NAME)` as Kubernetes does: an unknown name stays as it is, and `$$` is a dollar sign. */
export function expandVariables(text: string, variables: ReadonlyMap<string, string>): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (reference, name?: string) =>
    name === undefined ? '$' : (variables.get(name) ?? reference),
  );
}

function throwNotFound(what: string): never {
  throw new ContainerWaitingError('CreateContainerConfigError', `${what} not found`);
}

function resolveValueFrom(from: NonNullable<EnvVar['valueFrom']>, sources: ValueSources): string | undefined {
  if (from.fieldRef) return sources.field(from.fieldRef.fieldPath);
  const kind = from.secretKeyRef ? 'secret' : 'configMap';
  const { name = '', key = '', optional = false } = from.secretKeyRef ?? from.configMapKeyRef ?? {};
  const value = sources[kind](name)?.get(key)?.toString();
  return value === undefined && !optional ? throwNotFound(`key "${key}" of ${kind} "${name}"`) : value;
}

/** Resolves a container's `env` and `envFrom`. Values from a Secret or ConfigMap are data, and are never translated. */
export function resolveVariables(
  container: Container,
  sources: ValueSources,
  translate: Translate,
): Map<string, string> {
  const variables = new Map<string, string>();
  for (const { prefix = '', secretRef, configMapRef } of container.envFrom ?? []) {
    const kind = secretRef ? 'secret' : 'configMap';
    const { name = '', optional = false } = secretRef ?? configMapRef ?? {};
    const data = sources[kind](name) ?? (optional ? [] : throwNotFound(`${kind} "${name}"`));
    for (const [key, value] of data) variables.set(prefix + key, value.toString());
  }
  for (const { name, value = '', valueFrom } of container.env ?? []) {
    const resolved = valueFrom ? resolveValueFrom(valueFrom, sources) : expandVariables(translate(value), variables);
    if (resolved !== undefined) variables.set(name, resolved);
  }
  return variables;
}
