import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import path from 'node:path';
import { writeLayout } from '../../cli/images/layout';
import { buildImage, type ImageSpec } from '../../cli/images/oci';
import { file, readTree, type Tree } from '../../cli/images/tree';
import { ensureCachedFolder, resolveDependencies, unpackRoot } from './packages';
import type { GuestSystem } from './system';

/** The name is also in `boot/containerd.toml`. */
export const PAUSE_IMAGE = 'registry.example.com/guest/pause:1';

/** The major version that Debian 12 has. */
export const STOCK_VERSION = '15';

/** The stand-in nodes recognize the last part of this name, and run the same build of PostgreSQL for it. */
export const STOCK_IMAGE = `registry.example.com/stock/postgresql-debian:${STOCK_VERSION}`;

/** The ID of the image's user `postgres`, which differs from the ID that Howdah's pods run under. */
export const STOCK_USER_ID = 70;

const STOCK_PACKAGES = [`postgresql-${STOCK_VERSION}`, 'base-files', 'dash', 'coreutils', 'libc-bin'];

/** Perl, which only Debian's own scripts use, and the just-in-time compiler would double the time of the import. */
const LEFT_OUT = /perl|^libllvm|^libz3|^locales$|^libc-l10n$/;

/** The layer is not compressed, since that is faster to import under emulation. */
async function writeImage(folder: string, files: Tree, config: ImageSpec['config']): Promise<void> {
  const image = await buildImage({ architecture: 'amd64', layers: [files], config, compress: false });
  writeLayout(folder, [image], { tag: 'latest' });
}

/** Returns the OCI layout of the pause image, which holds a pod's namespaces open. */
export function ensurePauseImage(system: GuestSystem): Promise<string> {
  return ensureCachedFolder('guest-image-pause', (folder) => {
    const files: Tree = new Map([['busybox', file(readFileSync(system.busybox), 0o755)]]);
    return writeImage(folder, files, { Entrypoint: ['/busybox', 'sleep', 'inf'] });
  });
}

/**
 * Returns the OCI layout of an image like the official one: Debian's PostgreSQL and a shell, and none of Howdah's
 * tools. This image is a harder test than the official one, since PostgreSQL is not on its PATH and it has no user with
 * the pods' ID.
 */
export function ensureStockImage(): Promise<string> {
  return ensureCachedFolder(`guest-image-postgresql-${STOCK_VERSION}`, async (folder) => {
    const root = path.join(folder, 'root');
    const packages = (await resolveDependencies(STOCK_PACKAGES)).filter((name) => !LEFT_OUT.test(name));
    await unpackRoot(packages, root);
    for (const name of ['llvmjit.so', 'bitcode']) {
      rmSync(path.join(root, 'usr/lib/postgresql', STOCK_VERSION, 'lib', name), { recursive: true });
    }
    const postgres = `postgres:x:${STOCK_USER_ID}:${STOCK_USER_ID}::/var/lib/postgresql:/bin/sh`;
    appendFileSync(path.join(root, 'etc/passwd'), `root:x:0:0::/root:/bin/sh\n${postgres}\n`);
    appendFileSync(path.join(root, 'etc/group'), `root:x:0:\npostgres:x:${STOCK_USER_ID}:\n`);
    const data = '/var/lib/postgresql/data';
    const config = {
      // The official image sets these too, and none of them is right for Howdah's pods.
      Env: ['PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin', 'LANG=en_US.utf8', `PGDATA=${data}`],
      Volumes: { [data]: {} },
      Cmd: ['sh'],
    };
    const files = readTree(root);
    rmSync(root, { recursive: true });
    await writeImage(folder, files, config);
  });
}
