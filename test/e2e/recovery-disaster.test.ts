import { Namespace } from '../../kube/resources';
import {
  addOrders,
  archiveRow,
  ENCRYPTED,
  fillSegments,
  listRepositories,
  readOrderIds,
  specWithBackups,
  untilBackupStatus,
  upTo,
} from '../support/backups';
import { client } from '../support/client';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { howdah } from '../support/howdah';
import { Instance } from '../support/instances';
import { kubectl, kubectlApply, kubectlGet } from '../support/kubectl';
import { useNamespace } from '../support/namespaces';
import { restoreExistingArchives } from '../support/platform-settings';
import { describeSandboxOnly } from '../support/sandbox-only';
import { giveStoreCredentials, Store } from '../support/store';
import { applyTenantPolicies } from '../support/tenant-policies';

/** A `bootstrap` that Git may still hold long after the database was created. */
const BORN_BY = { restore: { cluster: 'ancestor' } };

describeSandboxOnly('the loss of a namespace and all its volumes', () => {
  const namespace = useNamespace('disaster');
  const db = new Database(namespace, 'db');
  const inGit = specWithBackups({}, ENCRYPTED);
  let saved: object[];
  let destination: string;
  let putPlatformBack: (() => Promise<void>) | undefined;

  async function destroyEverything(): Promise<void> {
    await kubectl(['delete', 'namespace', namespace, '--wait=false']);
    await eventually(
      async () => {
        expect(await client.get(Namespace, { name: namespace })).toBeUndefined();
        const { items } = await kubectlGet('persistentvolumes');
        expect(items.filter(({ spec }: any) => spec.claimRef?.namespace === namespace)).toEqual([]);
      },
      { timeoutMs: 120_000 },
    );
    await kubectl(['create', 'namespace', namespace]);
    await applyTenantPolicies(namespace);
  }

  beforeAll(async () => {
    await giveStoreCredentials(namespace);
    await db.create(inGit);
    const { items } = await kubectlGet('secrets', '-n', namespace, 'backup-credentials', 'db.backup-key');
    saved = items.map(({ apiVersion, kind, metadata: { name }, data }: any) => ({
      apiVersion,
      kind,
      metadata: { name, namespace },
      data,
    }));
    ({ destination } = await untilBackupStatus(db));
    await addOrders(db, 1, 100);
    await howdah('backup', db, '--rotate-key');
    await addOrders(db, 101, 200);
  }, 240_000);

  afterAll(() => putPlatformBack?.(), 240_000);

  /** Nothing starts empty, and the steps in the docs bring every row back. */
  async function loseAndRestoreByHand(): Promise<void> {
    await archiveRow(db);
    await destroyEverything();
    const before = await new Store().list(destination);
    await db.declare(inGit);
    await db.condition('Ready', { status: 'False', reason: 'CredentialsMissing' });
    await kubectlApply(saved[0]!);
    await db.condition('Ready', { status: 'False', reason: 'WrongKey' });
    await kubectlApply(saved);
    await db.condition('Ready', { status: 'False', reason: 'ArchiveExists' });
    await db.declare({ ...inGit, bootstrap: BORN_BY });
    await db.condition('Ready', { reason: 'ArchiveExists', message: expect.stringContaining('likely older') });
    expect(await new Store().list(destination)).toEqual(before);

    await db.create({ ...inGit, bootstrap: { restore: { destination } } });
    expect(await readOrderIds(db)).toEqual(upTo(200));
    await db.condition('LastBackupSucceeded', { status: 'True' });
    expect(await listRepositories(destination)).toHaveLength(3);
    await addOrders(db, 201, 300);
  }

  /** With onExistingArchive: Restore, Git and the saved Secrets are enough, also a second time. */
  async function loseAndRestoreAutomatically(): Promise<void> {
    await archiveRow(db);
    // As when the primary is lost while it sends several segments at once.
    const [, inFlight, last] = await fillSegments(new Instance(db, 'db-0'), 3);
    await eventually(async () => expect((await listRepositories(destination)).at(-1)?.segments).toContain(last));
    await destroyEverything();
    const stored = (await new Store().list(destination)).filter(({ url }) => url.includes(`/${inFlight}-`));
    await new Store().delete(stored.at(-1)!.url);
    putPlatformBack = await restoreExistingArchives();
    await kubectlApply(saved);
    const { status } = await db.create({ ...inGit, bootstrap: BORN_BY });
    const notes = [expect.stringContaining(`lacks the segment ${inFlight}`)];
    expect(status?.bootstrap).toMatchObject({ method: 'Restore', source: destination, notes });
    expect(await readOrderIds(db)).toEqual(upTo(300));
    await db.condition('Archiving', { status: 'True' });
  }

  test('is survived twice, by the steps in the docs and then with onExistingArchive: Restore', async () => {
    await loseAndRestoreByHand();
    await loseAndRestoreAutomatically();
  }, 600_000);
});
