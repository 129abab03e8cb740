import path from 'node:path';
import { ensurePostgreSQL } from '../../../sandbox/tools/catalog';
import { ensureTool } from '../../../sandbox/tools/install';

/** The newest major version that Debian 12's Patroni supports. Both contenders run the same programs. */
export const POSTGRESQL = '15';

export interface PatroniTools {
  readonly patroni: string;
  readonly postgresBin: string;
  /** The folder of Patroni's Python modules, if Patroni was unpacked and not installed. */
  readonly modules: string;
}

export async function ensurePatroni(): Promise<PatroniTools> {
  const bin = await ensureTool({ name: 'patroni', files: ['patroni'], debian: ['patroni', 'python3-etcd'] });
  return {
    patroni: path.join(bin, 'patroni'),
    postgresBin: await ensurePostgreSQL(POSTGRESQL),
    modules: path.join(bin, '../root/usr/lib/python3/dist-packages'),
  };
}
