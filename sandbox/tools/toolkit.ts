import { existsSync, renameSync, rmSync } from 'node:fs';
import { assembleToolkit, computeToolkitId, getMachineArchitecture } from '../../cli/images/toolkit';
import { withLock } from '../lock';
import { progress } from '../report';
import { cacheFolder } from './install';

/** The folder of the toolkit that Howdah's image holds, assembled for this machine. Any user can run its `bin/`. */
export async function ensureToolkit(): Promise<string> {
  const architecture = getMachineArchitecture();
  const options = { cache: cacheFolder('packages'), renewCommand: 'npm run pins' };
  const folder = cacheFolder(`toolkit-${computeToolkitId(architecture, options)}`);
  if (existsSync(folder)) return folder;

  await withLock(folder, async () => {
    if (existsSync(folder)) return;
    progress(`Assembling the toolkit into ${folder}`);
    // The folder gets its name last, so that an interrupted assembly starts over.
    const unfinished = `${folder}.unfinished`;
    rmSync(unfinished, { recursive: true, force: true });
    await assembleToolkit(architecture, unfinished, options);
    renameSync(unfinished, folder);
  });
  return folder;
}
