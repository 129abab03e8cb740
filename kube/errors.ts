/** The body of an error response, and of a watch's `ERROR` event. */
export interface Status {
  code?: number;
  reason?: string;
  message?: string;
  details?: { retryAfterSeconds?: number; causes?: { reason?: string; message?: string; field?: string }[] };
}

/** The API server responded with an error. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  /** The HTTP status. */
  readonly code: number;
  /** Kubernetes' reason for the error, such as `AlreadyExists`. */
  readonly reason: string;
  readonly retryAfterMs: number | undefined;

  constructor(
    readonly request: string,
    readonly status: Status,
  ) {
    super(status.message || `${request} was answered with HTTP ${status.code}`);
    this.code = status.code ?? 500;
    this.reason = status.reason ?? '';
    const seconds = status.details?.retryAfterSeconds;
    this.retryAfterMs = seconds === undefined ? undefined : seconds * 1000;
  }
}

/**
 * No complete response arrived. A write that fails this way may have been stored, so read the object again before
 * deciding.
 */
export class ConnectionError extends Error {
  override readonly name = 'ConnectionError';

  constructor(
    message: string,
    readonly timedOut: boolean,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** The response was dropped, because it exceeds the caller's limit. */
export class AnswerTooLongError extends Error {
  override readonly name = 'AnswerTooLongError';
}

function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

export function isNotFound(error: unknown): boolean {
  return hasCode(error, 404);
}

/** The object changed since it was read, or a precondition failed. */
export function isConflict(error: unknown): boolean {
  return hasCode(error, 409) && error.reason !== 'AlreadyExists';
}

export function isAlreadyExists(error: unknown): boolean {
  return hasCode(error, 409) && error.reason === 'AlreadyExists';
}

export function isForbidden(error: unknown): boolean {
  return hasCode(error, 403);
}

/** Nothing can be created in a namespace that is being deleted. */
export function isNamespaceTerminating(error: unknown): boolean {
  return hasCode(error, 403) && !!error.status.details?.causes?.some(({ reason }) => reason === 'NamespaceTerminating');
}

/** The resource version or page token is older than the API server remembers. */
export function isExpired(error: unknown): boolean {
  return hasCode(error, 410);
}

/**
 * Whether the request itself is invalid, so that sending it again cannot help. A 403 or 404 is not permanent: quota may
 * be freed, and a role or a namespace may be created, with no change to the request.
 */
export function isPermanent(error: unknown): boolean {
  return hasCode(error, 400, 405, 406, 413, 415, 422);
}

/** Whether the error should pass by itself: the network or the API server failed, or another writer came first. */
export function isTransient(error: unknown): boolean {
  if (error instanceof ConnectionError) return true;
  return error instanceof ApiError && (error.code >= 500 || [401, 408, 409, 410, 429].includes(error.code));
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
