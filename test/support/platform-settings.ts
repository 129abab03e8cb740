import type { PlatformSettings } from '../../lib/api/v1/platform/settings';
import { eventually } from './eventually';
import { commitFiles, readCommitted, refreshApplication } from './git';
import { kubectl, kubectlGet } from './kubectl';
import { sandboxUnderTest } from './sandbox';

const FILE = 'dist/platform.yaml';
const CONTROLLER = ['deployment/howdah-controller', '-n', 'howdah-system'];

async function readDeployedSettings(): Promise<string> {
  const { env } = (await kubectlGet(...CONTROLLER)).spec.template.spec.containers[0];
  return env.find(({ name }: any) => name === 'HOWDAH_PLATFORM').value;
}

/**
 * Changes the controller's settings, and waits for the rollout. If Argo CD owns the controller, the change goes through
 * Git.
 */
export async function changePlatformSettings(edit: (settings: PlatformSettings) => PlatformSettings): Promise<void> {
  const before = await readDeployedSettings();
  const after = JSON.stringify(edit(JSON.parse(before) as PlatformSettings));
  if (after === before) return;
  if (sandboxUnderTest().argocd) {
    await commitFiles("Change the platform's settings", { [FILE]: readCommitted(FILE).replace(before, after) });
    await refreshApplication('howdah-platform');
  } else {
    await kubectl(['set', 'env', ...CONTROLLER, `HOWDAH_PLATFORM=${after}`]);
  }
  await eventually(async () => expect(await readDeployedSettings()).toBe(after), { timeoutMs: 180_000 });
  await kubectl(['rollout', 'status', ...CONTROLLER, '--timeout=180s']);
}

/** Sets the platform's `onExistingArchive` to `Restore`. The returned function sets it back to `Wait`. */
export async function restoreExistingArchives(): Promise<() => Promise<void>> {
  const set = (onExistingArchive: 'Wait' | 'Restore'): Promise<void> =>
    changePlatformSettings((settings) => ({ ...settings, backup: { ...settings.backup!, onExistingArchive } }));
  await set('Restore');
  return () => set('Wait');
}
