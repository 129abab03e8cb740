import type { Store } from '../../lib/api/wire/store';

/** A fault with a reason for a condition. Its message names the cause and the fix, and is the same at each try. */
export class StoreError extends Error {
  constructor(
    readonly reason: string,
    message: string,
    /** pgBackRest's, which tells its kinds of error apart. */
    readonly exitCode?: number,
  ) {
    super(message);
  }
}

/** Turns what pgBackRest printed into the cause that a person can act on. */
export function explainFailure(output: string, store: Store, exitCode?: number): StoreError {
  const { destination, endpoint = 'Amazon S3', credentialsSecret } = store;
  const identity = store.podIdentity ? "the pod's identity" : "the pod's web identity";
  const login = store.auth === 'Secret' ? `the keys in the Secret ${credentialsSecret}` : identity;
  const code = /<Code>(\w+)<\/Code>/.exec(output)?.[1] ?? '';
  const said = (/ERROR: \[\d+\]: (.*)/.exec(output)?.[1] ?? output.trim().split('\n')[0] ?? '').slice(0, 400);
  const fault = (reason: string, message: string): StoreError => new StoreError(reason, message, exitCode);

  if (/^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|Invalid(Identity)?Token(Id)?)$/.test(code)) {
    return fault('CredentialsRefused', `${endpoint} refuses ${login} (${code}). Correct them.`);
  }
  if (code === 'NoSuchBucket') {
    return fault('BucketMissing', `${endpoint} has no bucket for ${destination}. Create it, or correct the name.`);
  }
  if (/^(AuthorizationHeaderMalformed|PermanentRedirect)$/.test(code)) {
    return fault('WrongRegion', `The bucket of ${destination} is not in ${store.region}. Correct the region.`);
  }
  if (code === 'AccessDenied' || (!code && /failed with 403/.test(output))) {
    const fix = 'Allow listing, reading, writing and deleting there.';
    return fault('AccessDenied', `${endpoint} denies ${login} access to ${destination}. ${fix}`);
  }
  if (/unable to (verify certificate|find hostname)/.test(output)) {
    const fix = `Check the endpoint's name, and put its authority in ca.crt of the Secret ${credentialsSecret}.`;
    return fault('CertificateUntrusted', `The certificate of ${endpoint} is not trusted. ${fix}`);
  }
  if (/(unable to connect to|timeout connecting to|unable to get address for) 'sts\.amazonaws\.com/.test(output)) {
    const fix = "Name its addresses in the platform's stsRanges, so that the network policies let databases reach it.";
    return fault('IdentityUnreachable', `sts.amazonaws.com, where a web identity logs in, does not answer. ${fix}`);
  }
  const network =
    /unable to (connect to|get address)|timeout (after \d+ms|connecting to)|TLS (syscall )?error|failed with 5\d\d/;
  if (network.test(output) || /unexpected eof while reading HTTP|Connection reset|Broken pipe/.test(output)) {
    const fix = 'Check that it runs, and that the network policies let database pods reach it.';
    return fault('StoreUnreachable', `${endpoint} does not answer${code && ` (${code})`}. ${fix}`);
  }
  if (code) return fault('StoreRefused', `${endpoint} refuses a request for ${destination} with ${code}.`);
  return fault('PgBackRestFailed', `pgBackRest failed: ${said}`);
}
