import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { Destination } from '../../agent/store/destination';
import { runPgBackRest } from '../../agent/store/pgbackrest';
import { PodIdentity } from '../../agent/store/s3/pod-identity';
import { buildStoreAccess } from '../../agent/store/store-access';
import { resolveStore } from '../../lib/api/wire/store';
import { readStoreAccess } from '../../sandbox/store';
import { ensureToolkit } from '../../sandbox/tools/catalog';
import { eventually } from '../support/eventually';
import { uniqueName } from '../support/namespaces';
import { PodIdentityAgent } from '../support/pod-identity-agent';
import { sandboxUnderTest } from '../support/sandbox';
import { sandboxOnly } from '../support/sandbox-only';
import { requestTemporaryKeys, Store } from '../support/store';

sandboxOnly(
  "pgBackRest reads the store with a pod identity's keys, and a command that was written earlier takes renewed ones",
  async () => {
    const folder = mkdtempSync(path.join(tmpdir(), 'howdah-identity-'));
    const { PATH } = process.env;
    const agent = new PodIdentityAgent();
    const podIdentity = new PodIdentity(await agent.start(folder), 200);
    const { endpoint, ca: authority } = readStoreAccess(sandboxUnderTest());
    const given = { destination: `s3://db-backups/${uniqueName('identity')}`, endpoint, auth: 'PodIdentity' } as const;
    const store = resolveStore(given, { clusterName: 'test' }, { namespace: 'test', name: 'db' })!;
    try {
      process.env.PATH = `${path.join(await ensureToolkit(), 'bin')}:${PATH}`;
      await new Store().write(`${store.destination}/note`, Buffer.from('kept'));
      const [id, secret, token] = await requestTemporaryKeys();
      agent.give(id, 'outdated', token);
      await podIdentity.ensureKeys();

      // As in a restore_command, the arguments are made once.
      const access = { ...buildStoreAccess(store, { credentials: { 'ca.crt': authority } }, {}), podIdentity };
      const command = [...new Destination(access, folder).configure([]), 'repo-get', 'note'];
      await expect(runPgBackRest(command, store)).rejects.toThrow(/refuses the pod's identity/);
      agent.give(id, secret, token);
      expect(await eventually(() => runPgBackRest(command, store))).toBe('kept\n');
    } finally {
      process.env.PATH = PATH;
      podIdentity.stop();
      agent.stop();
      rmSync(folder, { recursive: true, maxRetries: 3 });
      await new Store().delete(`${store.destination}/note`);
    }
  },
);
