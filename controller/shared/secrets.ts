import { createHash } from 'node:crypto';
import type { Secret } from '../../kube/resources';
import { DATABASE_GROUP } from '../../lib/api/v1/names';

/** Each Secret that holds passwords has this annotation, which shows whether the Secret has been edited. */
const CHECKSUM_ANNOTATION = `${DATABASE_GROUP}/password-checksum`;

export function buildChecksumAnnotation(text: string): Record<string, string> {
  return { [CHECKSUM_ANNOTATION]: createHash('sha256').update(text).digest('hex').slice(0, 16) };
}

export function readSecretValue(secret: Secret | undefined, key: string): string | undefined {
  const encoded = secret?.data?.[key];
  return encoded ? Buffer.from(encoded, 'base64').toString() : undefined;
}

/** Returns the key's value only if it is still what the controller wrote. */
export function readUneditedSecret(secret: Secret | undefined, key: string): string | undefined {
  const text = readSecretValue(secret, key);
  const checksum = secret?.metadata.annotations?.[CHECKSUM_ANNOTATION];
  return text && checksum === buildChecksumAnnotation(text)[CHECKSUM_ANNOTATION] ? text : undefined;
}
