import { createHash } from 'node:crypto';
import type { Secret } from '../../kube/resources';
import { DATABASE_GROUP } from '../../lib/api/v1/names';

/** On each Secret that holds passwords. It tells a copy that was edited from one that was not. */
const CHECKSUM_ANNOTATION = `${DATABASE_GROUP}/password-checksum`;

export function checksumAnnotation(text: string): Record<string, string> {
  return { [CHECKSUM_ANNOTATION]: createHash('sha256').update(text).digest('hex').slice(0, 16) };
}

export function readSecret(secret: Secret | undefined, key: string): string | undefined {
  const encoded = secret?.data?.[key];
  return encoded ? Buffer.from(encoded, 'base64').toString() : undefined;
}

/** `undefined` unless it is as the controller wrote it. */
export function readIntact(secret: Secret | undefined, key: string): string | undefined {
  const text = readSecret(secret, key);
  const checksum = secret?.metadata.annotations?.[CHECKSUM_ANNOTATION];
  return text && checksum === checksumAnnotation(text)[CHECKSUM_ANNOTATION] ? text : undefined;
}
