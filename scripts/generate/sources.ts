import { type FieldSchema, toFieldSchema } from '../../lib/api/schema/openapi';
import { clusterKind } from '../../lib/api/v1/cluster/kind';
import { tenantKind } from '../../lib/api/v1/tenant/kind';
import { gitOpsPropsSchema } from '../../lib/gitops/props';
import { platformPropsSchema } from '../../lib/platform/props';

export const COMMAND = 'npx tsx scripts/generate.ts';

/** The constructs whose props are generated. PostgreSQLBackup has none, since it is a one-time request. */
export const constructs: { name: string; schema: FieldSchema; apiVersion?: string }[] = [
  ...[clusterKind, tenantKind].map((kind) => ({
    name: kind.kind,
    schema: kind.specSchema(),
    apiVersion: kind.apiVersion,
  })),
  { name: 'Platform', schema: toFieldSchema(platformPropsSchema) },
  { name: 'GitOps', schema: toFieldSchema(gitOpsPropsSchema) },
];
