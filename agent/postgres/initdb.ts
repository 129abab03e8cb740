import { mkdtemp, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { majorOf, run } from './programs';

const SAMPLE_CONFIG_FILE = 'postgresql.conf.sample';

/**
 * Runs initdb with huge pages off, which also stays in the new directory's postgresql.conf. On a node that has huge
 * pages, a container that was granted none can map them all the same, and is killed by SIGBUS when it touches one.
 */
export async function runInitdb(program: string, args: readonly string[], signal: AbortSignal): Promise<void> {
  if ((await majorOf(program)) >= 16) return void (await run(program, [...args, '--set=huge_pages=off'], { signal }));

  // Earlier versions take settings only from the sample among their input files, so they get a folder with another.
  // They still try huge pages while they probe for default sizes, but take a crash there as a size that is too large.
  const [, share] = /^share_path=(.+)$/m.exec(await run(program, [...args, '--show'], { signal })) ?? [];
  if (share === undefined) throw new Error('initdb does not say where its input files are.');
  const inputs = await mkdtemp(path.join(tmpdir(), 'initdb-'));
  try {
    for (const name of (await readdir(share)).filter((each) => each !== SAMPLE_CONFIG_FILE)) {
      await symlink(path.join(share, name), path.join(inputs, name));
    }
    const sample = await readFile(path.join(share, SAMPLE_CONFIG_FILE), 'utf8');
    await writeFile(path.join(inputs, SAMPLE_CONFIG_FILE), `${sample}\nhuge_pages = off\n`);
    await run(program, [...args, '-L', inputs], { signal });
  } finally {
    await rm(inputs, { recursive: true });
  }
}
