import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { describeFault, type Fault, findFaults } from '../api/schema/validation';
import { APP_ROLE } from '../api/v1/cluster/access-names';
import { clusterKind, type ClusterSpec } from '../api/v1/cluster/kind';
import { schemaFaultsOf } from '../checks/declared';
import { manifestOf } from '../synth/api-objects';
import { validateOnce } from '../synth/once';
import { warnAtSynth } from '../synth/warnings';
import { findDriverFaults, findMissingGrant, findSpecFaults } from './checks';
import { type Connection, type ConnectOptions, connectOptionsSchema, type Workload } from './options';
import { addConnection, findPodFaults, podTemplateOf } from './pod';

/** The cluster to connect to. */
export interface Target {
  readonly name: string;
  readonly namespace?: string;
  /** Its construct, if this app has one. It is looked for at synth. */
  readonly declaration: () => ApiObject | undefined;
}

const NO_PODS: Fault = {
  field: 'workload',
  value: undefined,
  problem: 'has no pod template',
  fix: 'Pass what runs the pods, such as a Deployment or a Job.',
};

/**
 * The connection is added to the workload as it is rendered, not through cdk8s-plus' own methods. Those write into
 * the caller's `envVariables` and `volumeMounts`, so a workload that shares either would get the credentials too.
 * This way also covers containers that are added later, and needs no class of any version of cdk8s-plus.
 */
export function connect(target: Target, workload: Workload, options: ConnectOptions): void {
  const object = apiObjectOf(workload, target);
  const describe = (fault: Fault): string => `connect to ${target.name}: ${describeFault(fault)}`;
  const report = (find: () => Fault[]): void => validateOnce(workload, () => find().map(describe));
  const optionFaults = findFaults(connectOptionsSchema, options);
  if (optionFaults.length > 0) return report(() => optionFaults);

  const connection = connectionOf(target, object, options);
  const renderWithout = object.toJson.bind(object) as () => unknown;
  object.toJson = (): unknown => {
    const manifest = renderWithout();
    const pod = podTemplateOf(manifest);
    if (pod) addConnection(pod, connection);
    return manifest;
  };

  let warnings: Fault[] = [];
  report(() => {
    const pod = podTemplateOf(renderWithout());
    if (!pod) return [NO_PODS];
    const spec = validSpecOf(target.declaration());
    const faults = [
      ...findPodFaults(pod, connection),
      ...findDriverFaults(connection),
      ...(spec ? findSpecFaults(spec, connection, pod.metadata?.labels) : []),
    ];
    const missing = spec && faults.length === 0 ? findMissingGrant(spec, connection) : undefined;
    warnings = missing ? [missing] : [];
    return faults;
  });
  warnAtSynth(workload, () => warnings.map(describe));
}

function apiObjectOf(workload: unknown, { name }: Target): ApiObject {
  const found =
    ApiObject.isApiObject(workload) || !Construct.isConstruct(workload) ? workload : workload.node.defaultChild;
  if (ApiObject.isApiObject(found)) return found;
  throw new TypeError(`connect to ${name}: workload: is not a construct that runs pods. ${NO_PODS.fix}`);
}

function connectionOf({ name, namespace }: Target, { metadata }: ApiObject, options: ConnectOptions): Connection {
  const isClient = namespace !== undefined && metadata.namespace !== undefined && metadata.namespace !== namespace;
  return {
    cluster: { name, namespace },
    clientNamespace: isClient ? metadata.namespace : undefined,
    endpoint: options.endpoint ?? 'ReadWrite',
    role: options.role ?? APP_ROLE,
    database: options.database ?? undefined,
    driver: options.driver ?? 'libpq',
    envPrefix: options.envPrefix ?? '',
    containers: options.containers,
  };
}

/** An invalid cluster reports its own faults, and nothing can be concluded from it. */
function validSpecOf(cluster: ApiObject | undefined): ReturnType<typeof clusterKind.withDefaults> | undefined {
  const manifest = cluster && manifestOf(cluster);
  if (!manifest || schemaFaultsOf(manifest, clusterKind).length > 0) return undefined;
  return clusterKind.withDefaults(manifest.spec as ClusterSpec);
}
