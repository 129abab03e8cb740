import { type ApiObject, Chart } from 'cdk8s';
import type { Construct, IConstruct } from 'constructs';
import { z } from 'zod';
import { dnsLabel } from '../api/schema/fields';
import { withRules } from '../api/schema/rules';
import { findFieldErrors, formatFieldError } from '../api/schema/validation';
import { clusterKind } from '../api/v1/cluster/kind';
import { clusterChildNames } from '../api/v1/names';
import { groupBy } from '../checks/group-by';
import { connect, type Target } from '../connect';
import type { ConnectOptions, Workload } from '../connect/options';
import { listApiObjects } from '../synth/construct-tree';
import { oncePerConstruct } from '../synth/once';

/** A database, whether this app declares it or only refers to it. */
export interface IPostgreSQLCluster {
  readonly name: string;
  /** The name of the Service that leads to the primary. */
  readonly readWriteService: string;
  /** The name of the Service that leads to the standbys. */
  readonly readOnlyService: string;
  /** Gives the workload's containers the address, the credentials and the CA, as variables and files. */
  connect(workload: Workload, options?: ConnectOptions): void;
}

export interface FromNameOptions {
  /**
   * The tenant that the database is in. If the workload is in another tenant, the database's `clients` must name the
   * workload's tenant.
   * @default the namespace of the scope's chart
   */
  readonly namespace?: string;
}

const referenceSchema = z.strictObject({
  name: withRules(z.string(), ...(clusterKind.definition.nameRules ?? [])),
  namespace: dnsLabel.optional(),
});

/** An app's databases, by `<namespace>/<name>`. */
const databasesIn = oncePerConstruct((app: IConstruct): Map<string, ApiObject[]> => {
  const databases = listApiObjects(app).filter(({ kind }) => kind === clusterKind.kind);
  return groupBy(databases, ({ name, metadata }) => `${metadata.namespace ?? ''}/${name}`);
});

export function referToCluster(scope: Construct, name: string, options: FromNameOptions): IPostgreSQLCluster {
  const errors = findFieldErrors(referenceSchema, { ...options, name });
  scope.node.addValidation({ validate: () => errors.map((error) => `fromName: ${formatFieldError(error)}`) });
  const namespace = options.namespace ?? Chart.of(scope).namespace;
  const target: Target = {
    name,
    namespace,
    declaration: () => databasesIn(scope.node.root).get(`${namespace ?? ''}/${name}`)?.[0],
  };
  const { readWriteService, readOnlyService } = clusterChildNames(name);
  return { name, readWriteService, readOnlyService, connect: (workload, how = {}) => connect(target, workload, how) };
}
