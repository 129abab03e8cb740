import { createSecureContext } from 'node:tls';
import type { Secret } from '../../kube/resources';
import { certificatesDigest } from '../../lib/api/wire/access';
import { INSTANCE_SECRET_KEYS as KEYS } from '../../lib/api/wire/instance';
import { listLoginsInUse, type LoginInUse, parseStoredLogins } from '../../lib/api/wire/logins';

interface TlsIdentity {
  readonly cert: string;
  readonly key: string;
  readonly ca: string;
}

export interface Credentials {
  /** What peers show each other, and the authorities that may sign that. */
  readonly tls: TlsIdentity;
  /** What PostgreSQL shows, and the authorities that may sign that. */
  readonly server: TlsIdentity;
  readonly certificatesDigest: string;
  readonly appPassword: string;
  /** With none, every login stays as it is. */
  readonly logins: readonly LoginInUse[] | undefined;
}

/** @throws if the Secret is damaged, so that the agent keeps what it has until the controller has mended it. */
export function parseCredentials({ data = {}, metadata }: Secret): Credentials {
  const text = (key: string): string => {
    const value = data[key];
    if (!value) throw new Error(`The Secret ${metadata.name} has no ${key}.`);
    return Buffer.from(value, 'base64').toString();
  };
  const identity = (cert: string, key: string, ca: string): TlsIdentity => {
    const found = { cert: text(cert), key: text(key), ca: text(ca) };
    createSecureContext(found);
    return found;
  };
  const tls = identity(KEYS.certificate, KEYS.key, KEYS.ca);
  return {
    tls,
    // The Secret of a cluster that has been paused since an older controller wrote it has neither of these.
    server: data[KEYS.serverCertificate] ? identity(KEYS.serverCertificate, KEYS.serverKey, KEYS.serverCa) : tls,
    logins: data[KEYS.logins] ? listLoginsInUse(parseStoredLogins(text(KEYS.logins))) : undefined,
    certificatesDigest: certificatesDigest(data),
    appPassword: text(KEYS.appPassword),
  };
}
