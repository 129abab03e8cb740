import { ApiObject, Chart } from 'cdk8s';
import type { Construct } from 'constructs';
import type { Kind } from '../api/schema/kind';
import { formatFieldError } from '../api/schema/validation';
import { addControllerDeployment, addControllerNamespace, addCrd } from '../platform/controller';
import { findControllerErrors } from '../platform/custom-controller-props';
import { addControllerAccess, buildRulesForObject } from '../platform/rbac';
import { checkWholeApp } from '../synth/app-checks';
import { mark } from '../synth/construct-tree';
import { withSafeQuoting } from '../synth/yaml';

/** The user `node` of the Node.js images, which run as root unless they are told otherwise. */
const NODE_USER_ID = 1000;

/** A rule of a ClusterRole. */
interface AccessRule {
  readonly apiGroups: readonly string[];
  readonly resources: readonly string[];
  readonly verbs: readonly string[];
  readonly resourceNames?: readonly string[];
}

export interface CustomControllerProps {
  /** An image whose entrypoint calls `runController`, with this construct's id as its `name`. */
  readonly image: string;
  /** The kinds that the controller reconciles. Their CRDs are installed too. */
  readonly kinds: readonly Kind[];
  /**
   * The kinds of the controller's children. It may read, write and delete these in every namespace.
   * @default none
   */
  readonly owns?: readonly { readonly apiVersion: string; readonly plural: string }[];
  /**
   * More RBAC rules for the controller, which apply in every namespace.
   * @default none
   */
  readonly rules?: readonly AccessRule[];
  /**
   * An existing namespace to run in.
   * @default one that is created, with the id as its name
   */
  readonly namespace?: string;
  /** @default none */
  readonly imagePullSecrets?: readonly string[];
  /**
   * Environment variables for the controller's container.
   * @default none
   */
  readonly env?: Readonly<Record<string, string>>;
}

/** The port is above 1023, so that listening on it needs no privilege. */
const WEBHOOK_PORT = 9443;
const READ = ['get', 'list', 'watch'];
const WRITE = ['create', 'update', 'patch', 'delete'];

/** Installs kinds of your own: their CRDs, and their controller with its permissions and its conversion webhook. */
export class CustomController extends Chart {
  constructor(scope: Construct, id: string, props: CustomControllerProps) {
    super(scope, id);
    mark(this, 'CustomController');
    checkWholeApp(this);
    const errors = findControllerErrors(id, props).map(formatFieldError);
    // These errors are reported at synth, together with those of every other construct.
    this.node.addValidation({ validate: () => errors });
    if (errors.length > 0) return;

    const { image, kinds, namespace = id, imagePullSecrets = [], env = {} } = props;
    const converts = kinds.some(hasOlderVersions);
    // `runController` derives the same name, for the Service and for the Secret with its certificate.
    const webhook = converts ? { name: `${id}-webhook`, namespace, port: WEBHOOK_PORT } : undefined;
    if (props.namespace === undefined) addControllerNamespace(this, namespace);
    for (const kind of kinds) addCrd(this, kind.crd(webhook));
    addControllerAccess(this, {
      name: id,
      namespace,
      leaseName: id,
      clusterRules: buildClusterRules(props),
      namespaceRules: webhook && buildRulesForObject('', 'secrets', webhook.name, [...READ, 'update']),
    });
    addControllerDeployment(this, { name: id, namespace, image, imagePullSecrets, env, webhook, userId: NODE_USER_ID });
    this.grantToTenants(kinds.filter(({ namespaced }) => namespaced));
  }

  override toJson(): unknown[] {
    return (super.toJson() as object[]).map(withSafeQuoting);
  }

  /**
   * Lets tenants use the kinds, through the built-in roles. Kubernetes adds `view` to `edit`, and `edit` to `admin`.
   */
  private grantToTenants(kinds: readonly Kind[]): void {
    if (kinds.length === 0) return;
    for (const [role, verbs] of Object.entries({ view: READ, edit: [...WRITE, 'deletecollection'] })) {
      new ApiObject(this, `${role}-role`, {
        apiVersion: 'rbac.authorization.k8s.io/v1',
        kind: 'ClusterRole',
        metadata: {
          name: `${this.node.id}:${role}`,
          labels: { [`rbac.authorization.k8s.io/aggregate-to-${role}`]: 'true' },
        },
        rules: kinds.map((kind) => ruleFor(kind, verbs)),
      });
    }
  }
}

function hasOlderVersions({ olderVersions }: Kind): boolean {
  return olderVersions.length > 0;
}

function buildClusterRules({ kinds, owns = [], rules = [] }: CustomControllerProps): AccessRule[] {
  const converted = kinds.filter(hasOlderVersions).map(({ plural, group }) => `${plural}.${group}`);
  const definitions = { apiVersion: 'apiextensions.k8s.io/v1', plural: 'customresourcedefinitions' };
  return [
    ...kinds.flatMap(({ apiVersion, plural }) => [
      ruleFor({ apiVersion, plural }, [...READ, 'patch']),
      ruleFor({ apiVersion, plural: `${plural}/status` }, ['patch']),
    ]),
    ...owns.map((resource) => ruleFor(resource, [...READ, ...WRITE])),
    // The controller writes the webhook's certificate into these CRDs. A rule with no names would cover every CRD.
    ...(converted.length > 0 ? [{ ...ruleFor(definitions, [...READ, 'patch']), resourceNames: converted }] : []),
    ...rules,
  ];
}

function ruleFor({ apiVersion, plural }: { apiVersion: string; plural: string }, verbs: readonly string[]): AccessRule {
  return { apiGroups: [apiVersion.replace(/\/?[^/]*$/, '')], resources: [plural], verbs };
}
