import type { Plan } from '../../model/plan';
import { ISSUED_KEYS, issuedName } from './issuer';
import type { KeyLimits } from './named-objects';
import { MAX_PASSWORD_BYTES } from './passwords';

/** The Secrets that a spec has the controller read, by name. Several roles may take their passwords from one. */
export function listNamedSecrets({ name, spec: { roles, networking } }: Plan): Map<string, KeyLimits> {
  const secrets = new Map<string, Map<string, number>>();
  if (networking.issuerRef) secrets.set(issuedName(name), new Map(ISSUED_KEYS));
  for (const { passwordSecret } of roles) {
    if (!passwordSecret) continue;
    const limits = secrets.get(passwordSecret.name) ?? new Map<string, number>();
    if (!limits.has(passwordSecret.key)) limits.set(passwordSecret.key, MAX_PASSWORD_BYTES);
    secrets.set(passwordSecret.name, limits);
  }
  return secrets;
}
