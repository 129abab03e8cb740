import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { getErrorMessage } from '../../kube/errors';
import shipped from './pins.json';

export const ARCHITECTURES = ['amd64', 'arm64'] as const;
export type Architecture = (typeof ARCHITECTURES)[number];

export const REPOSITORIES = ['debian', 'debian-security', 'conda-forge'] as const;
export type Repository = (typeof REPOSITORIES)[number];

export const DEBIAN_RELEASE = { number: '13', name: 'trixie' };
export const NODE_MAJOR = '24';

/** The programs, the libraries that they load, and the packages that hold certificates and the texts of licences. */
export const DEBIAN_PACKAGES =
  `base-files bash busybox-static ca-certificates coreutils gcc-14-base libaudit1 libbz2-1.0
  libc6 libcap-ng0 libcap2 libcom-err2 libevent-2.1-7t64 libgcc-s1 libgssapi-krb5-2 libk5crypto3 libkeyutils1 libkrb5-3
  libkrb5support0 libldap2 liblz4-1 liblzma5 libpam0g libpcre2-8-0 libpq5 libsasl2-2 libselinux1 libsmartcols1
  libssh2-1t64 libssl3t64 libstdc++6 libsystemd0 libtinfo6 libxml2 libxxhash0 pgbackrest pgbouncer tini util-linux`.split(
    /\s+/,
  );

/** Node.js, and the libraries that it was built with. Debian's programs use these too, in place of Debian's own. */
export const CONDA_PACKAGES = `c-ares icu libbrotlicommon libbrotlidec libbrotlienc libnghttp2 libsqlite libuv libzlib
  nodejs zstd`.split(/\s+/);

/** Node.js gets the C++ runtime and OpenSSL from Debian, so its build must be one that works with Debian's versions. */
export const CONDA_CONSTRAINTS = ['libgcc=14', 'libstdcxx=14', 'openssl=3.5'];

const pinSchema = z.strictObject({
  name: z.string().regex(/^[\w.+-]+$/),
  version: z.string().min(1),
  repository: z.enum(REPOSITORIES),
  /** The package's path under the repository's address. */
  file: z.string().regex(/^(\w[\w.+~-]*\/)+\w[\w.+~-]*\.(deb|conda)$/),
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
  /** Debian's source package, as `name` or `name (version)`. Scanners look up vulnerabilities by it. */
  source: z.string().optional(),
  /** conda-forge's statement of the licence. */
  license: z.string().optional(),
});

const pinsSchema = z.record(z.enum(ARCHITECTURES), z.array(pinSchema));

export type Pin = z.infer<typeof pinSchema>;
export type Pins = z.infer<typeof pinsSchema>;

/** The pins that this version of Howdah comes with. */
export function getShippedPins(): Pins {
  return pinsSchema.parse(shipped);
}

export function readPins(file: string): Pins {
  try {
    return pinsSchema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch (error) {
    const reason = error instanceof z.ZodError ? z.prettifyError(error) : getErrorMessage(error);
    throw new Error(`${file} is not a file of pins. \`howdah images --renew-pins\` writes one.\n${reason}`);
  }
}

/** Lists the packages that the image needs and the pins lack. */
export function listUnpinned(pins: readonly Pin[]): string[] {
  return [...DEBIAN_PACKAGES, ...CONDA_PACKAGES].filter((name) => !pins.some((pin) => pin.name === name));
}
