import type { Secret } from '../../../../kube/resources';
import { APP_ROLE } from '../../../../lib/api/v1/cluster/access-names';
import { DATABASE_GROUP } from '../../../../lib/api/v1/names';
import { INSTANCE_SECRET_KEYS as KEYS, instanceSecretName } from '../../../../lib/api/wire/instance';
import { type Login, parseStoredLogins, type StoredLogins } from '../../../../lib/api/wire/logins';
import { checksumAnnotation, readIntact, readSecret } from '../../../shared/secrets';
import { childMetadata, type ClusterKey } from '../../model/names';
import { type Identity, isUsable, splitPem } from './trust';

const TRUST_CHANGED_ANNOTATION = `${DATABASE_GROUP}/trust-changed`;

interface InstanceCredentials {
  readonly peer: Identity;
  readonly server: Identity;
  readonly ledger: StoredLogins;
}

export function buildInstanceSecret(cluster: ClusterKey, { peer, server, ledger }: InstanceCredentials): Secret {
  // The checksum covers this text, so the order of its keys must not depend on the order in which a step set them.
  const logins = JSON.stringify(parseStoredLogins(JSON.stringify(ledger)));
  // An older agent that does not read the stored logins sets this password at once, so it must be what clients have.
  const { current, previous, next } = ledger.roles.find(({ role }) => role === APP_ROLE) ?? {};
  const app = [current, previous, next].find((login) => login?.name === APP_ROLE) ?? current;
  return {
    metadata: {
      ...childMetadata(cluster, instanceSecretName(cluster.name)),
      annotations: {
        ...checksumAnnotation(logins),
        ...(server.changedAt && { [TRUST_CHANGED_ANNOTATION]: server.changedAt }),
      },
    },
    stringData: {
      [KEYS.certificate]: peer.certificate,
      [KEYS.key]: peer.key,
      [KEYS.ca]: peer.authorities.join(''),
      [KEYS.serverCertificate]: server.certificate,
      [KEYS.serverKey]: server.key,
      [KEYS.serverCa]: server.authorities.join(''),
      [KEYS.logins]: logins,
      [KEYS.appPassword]: app?.password ?? '',
    },
  };
}

/** Returns `undefined` if the logins are missing or edited. Throws if a newer Howdah wrote them. */
export function ledgerOf(secret: Secret | undefined): StoredLogins | undefined {
  const text = readIntact(secret, KEYS.logins);
  return text === undefined ? undefined : parseStoredLogins(text);
}

/** An instance Secret from before logins were stored holds only the password of `app`, and that password's checksum. */
export function loginBeforeLedger(
  secret: Secret | undefined,
  role: string,
): Pick<Login, 'name' | 'password'> | undefined {
  const password = role === APP_ROLE ? readIntact(secret, KEYS.appPassword) : undefined;
  return password === undefined ? undefined : { name: role, password };
}

/** Reads the peer and server identities. Each is left out if it is damaged or has expired. */
export function identitiesOf(secret: Secret | undefined, now: Date): { peer?: Identity; server?: Identity } {
  const changedAt = secret?.metadata.annotations?.[TRUST_CHANGED_ANNOTATION] ?? '';
  const [peer, server] = [
    identityIn(secret, KEYS.certificate, KEYS.key, KEYS.ca),
    {
      ...identityIn(secret, KEYS.serverCertificate, KEYS.serverKey, KEYS.serverCa),
      ...(Date.parse(changedAt) > 0 && { changedAt }),
    },
  ].map((identity) => (isUsable(identity, now) ? identity : undefined));
  return { peer, server };
}

export function identityIn(secret: Secret | undefined, certificate: string, key: string, authority: string): Identity {
  return {
    certificate: splitPem(readSecret(secret, certificate)).join(''),
    key: readSecret(secret, key) ?? '',
    authorities: splitPem(readSecret(secret, authority)),
  };
}
