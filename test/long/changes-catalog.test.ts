import { type PlatformSettings, resolveCatalogImage } from '../../lib/api/v1/platform/settings';
import { startWorkload, type Workload } from '../chaos/workload';
import { expectNoCommitLost } from '../support/commits';
import { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { useNamespace } from '../support/namespaces';
import { changePlatformSettings } from '../support/platform-settings';
import { closedWindow, formatWindowFrom, podUids, queryEachInstance } from '../support/rollouts';
import { sandboxOnly } from '../support/sandbox-only';

const namespace = useNamespace('catalog');
const PATIENT = { timeoutMs: 280_000 };

/** No other test that may run beside this one uses PostgreSQL 13. */
function moveCatalog(minor: string | undefined): Promise<void> {
  return changePlatformSettings((settings: PlatformSettings) => {
    const { '13': _, ...others } = settings.catalog;
    return { ...settings, catalog: { ...others, ...(minor && { '13': resolveCatalogImage(settings, minor) }) } };
  });
}

sandboxOnly(
  'when the catalog moves, a cluster with autoUpgrade follows as its window opens, and one without stays',
  async () => {
    const [follows, stays] = [new Database(namespace, 'follows'), new Database(namespace, 'stays')];
    let workload: Workload | undefined;
    try {
      await moveCatalog('13.5');
      await follows.declare({ version: '13', maintenance: { autoUpgrade: true, window: closedWindow() } });
      await stays.declare({ version: '13' });
      await Promise.all([follows.settled(PATIENT), stays.settled(PATIENT)]);
      workload = await startWorkload(follows);
      const before = await podUids(stays);

      await moveCatalog('13.8');
      await eventually(
        () => follows.condition('ChangesPending', { message: expect.stringContaining('postgres:13.8-bookworm') }),
        PATIENT,
      );
      const opensAt = Math.ceil((Date.now() + 10_000) / 60_000) * 60_000;
      await follows.change({ maintenance: { window: formatWindowFrom(opensAt) } });
      await eventually(
        async () => expect(await queryEachInstance(follows, 'show server_version')).toEqual(['13.8']),
        PATIENT,
      );
      const [pod] = await follows.pods();
      expect(Date.parse(pod!.metadata.creationTimestamp!)).toBeGreaterThanOrEqual(opensAt);
      await expectNoCommitLost(workload);

      expect((await stays.settled()).status).toMatchObject({
        version: '13.5',
        image: expect.stringMatching(/:13\.5-bookworm$/),
      });
      expect(await podUids(stays)).toEqual(before);
    } finally {
      await workload?.stop();
      await moveCatalog(undefined);
      await Promise.all([follows.remove(), stays.remove()]);
    }
  },
  900_000,
);
