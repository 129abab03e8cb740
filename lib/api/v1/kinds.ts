import type { Kind } from '../schema/kind';
import { backupKind } from './backup';
import { clusterKind } from './cluster/kind';
import { tenantKind } from './tenant/kind';

/** Every kind that the command line checks, and that has a JSON Schema and a section in the reference. */
export const KINDS: readonly Kind[] = [clusterKind, backupKind, tenantKind];
