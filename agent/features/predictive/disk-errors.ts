import type { ServerRecord } from '../../postgres/logs/record';
import { locateRelationBlock, type Page, RELATION_FILE } from './pages';

export type DiskError =
  { readonly kind: 'page'; readonly page: Page } | { readonly kind: 'io'; readonly message: string };

export const IO_ERROR = '58030';
const DATA_CORRUPTED = 'XX001';

// A client can raise any message with any code. So a record is trusted only if it comes from one of these functions of
// PostgreSQL 12 to 18.
const PAGE_READ_FUNCTIONS = /^(ReadBuffer_common|WaitReadBuffers|buffer_readv_report|RelationCopyStorage)$/;
const DISK_IO_FUNCTIONS =
  /^(_?md\w+|XLog\w+|WALRead\w+|Slru\w+|BufFile\w+|ProcessSyncRequests|issue_xlog_fsync|fsync_fname_ext|durable_rename|update_controlfile|pg_flush_data)$/;

const INVALID_PAGE = /invalid pages? (?:in block|among blocks) (\d+)(?:\.\.\d+)? of relation "?([\w/]+)/;

/** Returns the damaged page or the I/O error that a record of PostgreSQL's log reports, if any. */
export function parseDiskError({
  state_code: code,
  func_name: source = '',
  message,
  detail,
}: ServerRecord): DiskError | undefined {
  if (code === IO_ERROR && DISK_IO_FUNCTIONS.test(source)) return { kind: 'io', message };
  if (code !== DATA_CORRUPTED || !PAGE_READ_FUNCTIONS.test(source)) return undefined;
  const [, from, relation = ''] = INVALID_PAGE.exec(message) ?? [];
  const [, block = from] = /^Block (\d+) held the first/.exec(detail ?? '') ?? [];
  return RELATION_FILE.test(relation)
    ? { kind: 'page', page: locateRelationBlock(relation, Number(block)) }
    : undefined;
}

/**
 * Whether a file operation of the agent, or a query, failed because of the disk. `EROFS` counts because the kernel
 * makes a failing file system read-only.
 */
export function isIoError(error: unknown): boolean {
  return ['EIO', 'EROFS', 'EUCLEAN', IO_ERROR].includes((error as { code?: string } | undefined)?.code ?? '');
}
