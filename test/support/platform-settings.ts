import type { PlatformSettings } from '../../lib/api/v1/platform/settings';
import { eventually } from './eventually';
import { commitFiles, readCommitted, refreshApplication } from './git';
import { kubectl, kubectlGet } from './kubectl';
import { sandboxUnderTest } from './sandbox';

const FILE = 'dist/platform.yaml';
const CONTROLLER = ['deployment/howdah-controller', '-n', 'howdah-system'];

async function settingsInForce(): Promise<string> {
  const { env } = (await kubectlGet(...CONTROLLER)).spec.template.spec.containers[0];
  return env.find(({ name }: any) => name === 'HOWDAH_PLATFORM').value;
}

/** Runs the controller with other settings, through Git where Argo CD owns it. */
export async function changePlatformSettings(edit: (settings: PlatformSettings) => PlatformSettings): Promise<void> {
  const before = await settingsInForce();
  const after = JSON.stringify(edit(JSON.parse(before) as PlatformSettings));
  if (after === before) return;
  if (sandboxUnderTest().argocd) {
    await commitFiles("Change the platform's settings", { [FILE]: readCommitted(FILE).replace(before, after) });
    await refreshApplication('howdah-platform');
  } else {
    await kubectl(['set', 'env', ...CONTROLLER, `HOWDAH_PLATFORM=${after}`]);
  }
  await eventually(async () => expect(await settingsInForce()).toBe(after), { timeoutMs: 180_000 });
  await kubectl(['rollout', 'status', ...CONTROLLER, '--timeout=180s']);
}

/** Runs the controller with `onExistingArchive: Restore`. The returned function puts it back. */
export async function restoreExistingArchives(): Promise<() => Promise<void>> {
  const set = (onExistingArchive: 'Wait' | 'Restore'): Promise<void> =>
    changePlatformSettings((settings) => ({ ...settings, backup: { ...settings.backup!, onExistingArchive } }));
  await set('Restore');
  return () => set('Wait');
}
