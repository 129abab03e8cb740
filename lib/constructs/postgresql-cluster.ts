import type { Construct } from 'constructs';
import { getValueAt } from '../api/schema/field-path';
import { clusterKind } from '../api/v1/cluster/kind';
import { clusterChildNames } from '../api/v1/names';
import { connect } from '../connect';
import type { ConnectOptions, Workload } from '../connect/options';
import { renderManifest } from '../synth/construct-tree';
import { warnAtSynth } from '../synth/diagnostics';
import { type FromNameOptions, type IPostgreSQLCluster, referToCluster } from './cluster-reference';
import { CustomResource } from './custom-resource';
import type { PostgreSQLClusterProps } from './props.generated';

const NO_BACKUPS =
  'spec.backup is not set, so this database has no backups. If that is intended, say so with backup: { enabled: false }.';

/** A PostgreSQL primary and its standbys. The id is the resource's name, so moving code never renames a database. */
export class PostgreSQLCluster extends CustomResource implements IPostgreSQLCluster {
  /** Refers to a database that is declared elsewhere. It synthesizes nothing. */
  static fromName(scope: Construct, name: string, options: FromNameOptions = {}): IPostgreSQLCluster {
    return referToCluster(scope, name, options);
  }

  /** The name of the Service that leads to the primary. */
  readonly readWriteService: string;
  /** The name of the Service that leads to the standbys. */
  readonly readOnlyService: string;
  /** The name of the Secret with the host, port, credentials and URI of the role `app`. */
  readonly appSecret: string;

  constructor(scope: Construct, id: string, props: PostgreSQLClusterProps) {
    super(scope, id, clusterKind, props ?? {});
    const children = clusterChildNames(this.name);
    this.readWriteService = children.readWriteService;
    this.readOnlyService = children.readOnlyService;
    this.appSecret = children.appSecret;
    warnAtSynth(this, () => (getValueAt(renderManifest(this), ['spec', 'backup']) === undefined ? [NO_BACKUPS] : []));
  }

  /** Gives the workload's containers the address, the credentials and the CA, as variables and files. */
  connect(workload: Workload, options: ConnectOptions = {}): void {
    connect({ name: this.name, namespace: this.metadata.namespace, declaration: () => this }, workload, options);
  }
}
