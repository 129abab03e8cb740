// The toolkit holds the programs that a database's pod needs beside PostgreSQL. It runs at any path, under any user
// ID and in any image that has /bin/sh, because it brings its own C library and dynamic loader.
//
//   bin/<program>              a shell script that starts the program through the loader
//   libexec/<program>          the program, exactly as it was packaged
//   lib/                       the loader, and the libraries that the programs need
//   lib/loader/<program>       a link to the loader, which gives the process the program's name in `ps`
//   share/ca-certificates.crt  the public CA certificates
//
// What a caller must know:
// - It needs to set no variable. The launchers of pgBackRest and PgBouncer set OpenSSL's variables themselves. The
//   others set none, so nothing reaches PostgreSQL. Node.js has its CA certificates and ICU's data built in.
// - Run a launcher by its own path or through PATH. A link to it from another folder does not find the toolkit.
// - In the toolkit's Node.js, `process.execPath` is the loader. `process.argv0` is the launcher, and starts another.
// - /proc/PID/cmdline begins with the loader and its options, and /proc/PID/exe is the loader.
// - /proc/PID/comm is the name of the program, but Node.js 24 renames itself to `MainThread`.
// - The C library reads the image's nsswitch.conf. It loads a module that is named there if it can, and else skips it.
// - The programs obey LD_PRELOAD, so it must not name a library that was built for musl.
import path from 'node:path';
import { listNeededLibraries } from './elf';
import { sha256 } from './files';
import { findPackage, loadPackages, type Package, type PackageOptions, readPackagedFile, selectPins } from './packages';
import type { Architecture } from './pins';
import { file, readTreeFile, symlink, type Tree, writeTree } from './tree';

/**
 * Raise this when a change gives different files for the same pins and launchers, so that cached toolkits are not
 * reused.
 */
const LAYOUT_VERSION = 1;

const PLATFORMS: Record<Architecture, { readonly libraries: string; readonly loader: string }> = {
  amd64: { libraries: 'usr/lib/x86_64-linux-gnu', loader: 'ld-linux-x86-64.so.2' },
  arm64: { libraries: 'usr/lib/aarch64-linux-gnu', loader: 'ld-linux-aarch64.so.1' },
};

interface Program {
  readonly package: string;
  readonly file: string;
  /** Variables to export, in shell syntax. They reach every child of the program. */
  readonly exports?: string;
  readonly args?: string;
}

/**
 * The variables for programs that use OpenSSL. The image's openssl.cnf is ignored, since it was written for another
 * OpenSSL and may load providers that the toolkit's cannot. The image's folder of certificates stays trusted in
 * addition to the toolkit's file, so a CA that was added to the image still counts.
 */
const OPENSSL = 'OPENSSL_CONF=/dev/null SSL_CERT_FILE="${SSL_CERT_FILE:-$howdah_toolkit/share/ca-certificates.crt}"';

/**
 * These flags keep Node.js from compiling on other threads. Node.js 24 can otherwise hang for ever in `process.exit`:
 * it waits for a compiler thread, which waits for a garbage collection on the main thread. The pod would then stay
 * until its grace period ends.
 */
const COMPILE_ON_MAIN_THREAD = '--no-concurrent-sparkplug --no-concurrent-recompilation';

const PROGRAMS: Record<string, Program> = {
  node: { package: 'nodejs', file: 'bin/node', args: `--openssl-config=/dev/null ${COMPILE_ON_MAIN_THREAD}` },
  tini: { package: 'tini', file: 'usr/bin/tini' },
  pgbackrest: { package: 'pgbackrest', file: 'usr/bin/pgbackrest', exports: OPENSSL },
  pgbouncer: { package: 'pgbouncer', file: 'usr/sbin/pgbouncer', exports: OPENSSL },
  bash: { package: 'bash', file: 'usr/bin/bash' },
  sleep: { package: 'coreutils', file: 'usr/bin/sleep' },
  mkfifo: { package: 'coreutils', file: 'usr/bin/mkfifo' },
  du: { package: 'coreutils', file: 'usr/bin/du' },
  prlimit: { package: 'util-linux', file: 'usr/bin/prlimit' },
};

/**
 * Builds the shell script that starts a program. argv[0] is the script's absolute path, because pgBackRest starts its
 * workers by argv[0] from another working directory.
 */
function buildLauncher(name: string, { exports, args }: Program): string {
  const command = [
    `exec "$howdah_toolkit/lib/loader/${name}" --inhibit-cache --library-path "$howdah_toolkit/lib"`,
    `--argv0 "$howdah_launcher" "$howdah_toolkit/libexec/${name}"`,
    ...(args ? [args] : []),
    '"$@"',
  ];
  return [
    '#!/bin/sh',
    'case $0 in /*) howdah_launcher=$0 ;; *) howdah_launcher=$PWD/$0 ;; esac',
    'howdah_toolkit=${howdah_launcher%/*}/..',
    ...(exports ? [`export ${exports}`] : []),
    command.join(' '),
    '',
  ].join('\n');
}

function findLibrary(packages: readonly Package[], architecture: Architecture, name: string): Uint8Array | undefined {
  return packages
    .map(({ pin, files }) =>
      readTreeFile(files, `${pin.repository === 'conda-forge' ? 'lib' : PLATFORMS[architecture].libraries}/${name}`),
    )
    .find((content) => content !== undefined);
}

function joinCertificates({ files }: Package): Buffer {
  const names = [...files.keys()].filter((name) => /^usr\/share\/ca-certificates\/.*\.crt$/.test(name)).sort();
  return Buffer.concat(names.flatMap((name) => readTreeFile(files, name) ?? []));
}

/** Picks the toolkit's files out of unpacked packages. */
export function buildToolkit(architecture: Architecture, packages: readonly Package[]): Tree {
  const toolkit: Tree = new Map();
  const add = (at: string, content: Uint8Array): void => {
    toolkit.set(at, file(content, 0o755));
    for (const name of listNeededLibraries(content)) {
      if (toolkit.has(`lib/${name}`)) continue;
      const library = findLibrary(packages, architecture, name);
      if (!library)
        throw new Error(`${path.basename(at)} needs ${name}, which no pinned package for ${architecture} has.`);
      add(`lib/${name}`, library);
    }
  };
  for (const [name, program] of Object.entries(PROGRAMS)) {
    add(`libexec/${name}`, readPackagedFile(packages, program.package, program.file));
    // The C library lists the loader among its needed libraries, so `add` has already put the loader into lib/.
    toolkit.set(`lib/loader/${name}`, symlink(`../${PLATFORMS[architecture].loader}`));
    toolkit.set(`bin/${name}`, file(buildLauncher(name, program), 0o755));
  }
  toolkit.set('share/ca-certificates.crt', file(joinCertificates(findPackage(packages, 'ca-certificates'))));
  return toolkit;
}

/** Assembles the toolkit into a new or empty folder, which any user can then read. */
export async function assembleToolkit(
  architecture: Architecture,
  folder: string,
  options: PackageOptions = {},
): Promise<void> {
  writeTree(buildToolkit(architecture, await loadPackages(architecture, options)), folder);
}

/**
 * Computes an ID for the toolkit's contents, which changes with the pins and with the layout. Nothing is downloaded.
 */
export function computeToolkitId(architecture: Architecture, options: PackageOptions = {}): string {
  const checksums = selectPins(architecture, options).map((pin) => pin.sha256);
  const programs = Object.entries(PROGRAMS).map(([name, program]) => [program.file, buildLauncher(name, program)]);
  return sha256(JSON.stringify([LAYOUT_VERSION, architecture, checksums, programs])).slice(0, 12);
}

/** The architecture of the toolkit that runs on this machine. */
export function getMachineArchitecture(): Architecture {
  if (process.arch === 'x64') return 'amd64';
  if (process.arch === 'arm64') return 'arm64';
  throw new Error(`Howdah's toolkit is made for amd64 and arm64, and this machine is ${process.arch}.`);
}
