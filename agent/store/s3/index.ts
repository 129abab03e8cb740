import { rootCertificates } from 'node:tls';
import { isUsableUrl, STORE_SECRET_KEYS } from '../../../lib/api/v1/store';
import type { Store } from '../../../lib/api/wire/store';
import { StoreError } from '../errors';
import type { PgBackRestOptions, SecretValues, StoreAccess, StoreLogin, StoreProvider } from '../provider';
import { buildKeyOptions, PodIdentity } from './pod-identity';

/** Amazon S3, and the services that are compatible with it. */
export const s3Provider: StoreProvider = {
  scheme: 's3://',
  readLogin,
  createPodIdentity: () => new PodIdentity(),
  buildOptions,
  explainFailure: explainS3Failure,
};

function readLogin(store: Store, credentials: SecretValues, env: NodeJS.ProcessEnv): StoreLogin {
  const { accessKey, secretKey, sessionToken, ca: caKey } = STORE_SECRET_KEYS;
  const common = { ca: credentials?.[caKey] };
  if (store.podIdentity) return common;
  if (store.auth === 'WebIdentity') {
    // pgBackRest verifies STS against the same CA file as the store, so the file needs the public CAs too.
    const caBundle = common.ca && [common.ca, ...rootCertificates].join('\n');
    if (env.AWS_ROLE_ARN && env.AWS_WEB_IDENTITY_TOKEN_FILE) return { ...common, ca: caBundle };
    throw new StoreError(
      'IdentityMissing',
      'The pod has no AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE. Name the role in ' +
        'spec.serviceAccount.annotations, then delete the pods one at a time, so that they are given both.',
    );
  }
  const name = store.credentialsSecret;
  const readField = (field: string): string | undefined => {
    const value = credentials?.[field]?.trim();
    if (!value || !/\p{Cc}/u.test(value)) return value;
    throw new StoreError('CredentialsMalformed', `${field} of the Secret ${name} must be one line of text.`);
  };
  const id = readField(accessKey);
  const secret = readField(secretKey);
  if (id && secret) return { ...common, keys: { id, secret, token: readField(sessionToken) } };
  const problem = credentials ? `has no ${id ? secretKey : accessKey}` : 'does not exist';
  throw new StoreError(
    'CredentialsMissing',
    `The Secret ${name} ${problem}. It needs the keys ${accessKey} and ${secretKey}, in the database's namespace.`,
  );
}

function buildOptions(access: StoreAccess, folder: string | undefined, caFile: string): PgBackRestOptions {
  const { store, keys, ca } = access;
  const [bucket = '', ...folders] = store.destination.slice('s3://'.length).split('/');
  const amazonUrl = `https://s3.${store.region}.amazonaws.com${store.region.startsWith('cn-') ? '.cn' : ''}`;
  const url = store.endpoint ?? amazonUrl;
  if (!isUsableUrl(url)) {
    const field = store.endpoint ? 'endpoint' : 'region';
    throw new StoreError('EndpointInvalid', `${url} has no valid host and port. Correct the store's ${field}.`);
  }
  const { protocol, hostname, port } = new URL(url);
  return {
    type: 's3',
    path: `/${[...folders, ...(folder ? [folder] : [])].join('/')}`,
    's3-bucket': bucket,
    's3-region': store.region,
    's3-endpoint': protocol === 'https:' ? hostname : `http://${hostname}`,
    'storage-port': port || (protocol === 'https:' ? 443 : 80),
    // Other services seldom have a host name for each bucket, and Amazon's certificate covers no bucket with a dot.
    's3-uri-style': store.endpoint || bucket.includes('.') ? 'path' : 'host',
    's3-key-type': keys || store.podIdentity ? 'shared' : 'web-id',
    ...buildKeyOptions(keys),
    'storage-ca-file': ca ? caFile : undefined,
  };
}

function explainS3Failure(output: string, store: Store, exitCode?: number): StoreError | undefined {
  const { destination, endpoint = 'Amazon S3', credentialsSecret } = store;
  const identity = store.podIdentity ? "the pod's identity" : "the pod's web identity";
  const login = store.auth === 'Secret' ? `the keys in the Secret ${credentialsSecret}` : identity;
  const code = /<Code>(\w+)<\/Code>/.exec(output)?.[1] ?? '';
  const buildError = (reason: string, message: string): StoreError => new StoreError(reason, message, exitCode);

  if (/^(InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|Invalid(Identity)?Token(Id)?)$/.test(code)) {
    return buildError('CredentialsRefused', `${endpoint} refuses ${login} (${code}). Correct them.`);
  }
  if (code === 'NoSuchBucket') {
    return buildError('BucketMissing', `${endpoint} has no bucket for ${destination}. Create it, or correct the name.`);
  }
  if (/^(AuthorizationHeaderMalformed|PermanentRedirect)$/.test(code)) {
    return buildError('WrongRegion', `The bucket of ${destination} is not in ${store.region}. Correct the region.`);
  }
  if (code === 'AccessDenied' || (!code && /failed with 403/.test(output))) {
    const fix = 'Allow listing, reading, writing and deleting there.';
    return buildError('AccessDenied', `${endpoint} denies ${login} access to ${destination}. ${fix}`);
  }
  if (/unable to (verify certificate|find hostname)/.test(output)) {
    const fix = `Check the endpoint's name, and put its authority in ca.crt of the Secret ${credentialsSecret}.`;
    return buildError('CertificateUntrusted', `The certificate of ${endpoint} is not trusted. ${fix}`);
  }
  if (/(unable to connect to|timeout connecting to|unable to get address for) 'sts\.amazonaws\.com/.test(output)) {
    const fix = "Name its addresses in the platform's stsRanges, so that the network policies let databases reach it.";
    return buildError(
      'IdentityUnreachable',
      `sts.amazonaws.com, where a web identity logs in, does not answer. ${fix}`,
    );
  }
  const networkError =
    /unable to (connect to|get address)|timeout (after \d+ms|connecting to)|TLS (syscall )?error|failed with 5\d\d/;
  if (networkError.test(output) || /unexpected eof while reading HTTP|Connection reset|Broken pipe/.test(output)) {
    const fix = 'Check that it runs, and that the network policies let database pods reach it.';
    return buildError('StoreUnreachable', `${endpoint} does not answer${code && ` (${code})`}. ${fix}`);
  }
  if (code) return buildError('StoreRefused', `${endpoint} refuses a request for ${destination} with ${code}.`);
  return undefined;
}
