import { getErrorMessage } from '../../../kube/errors';
import type { Resource } from '../../../kube/objects';
import { isRecord } from '../canonical';
import type { HttpResponse } from '../http-server';

/** A kind that may have several versions, as `defineKind` and `withOlderVersion` return it. */
export interface Convertible extends Omit<Resource, 'objectType'> {
  readonly olderVersions: readonly unknown[];
  convert(object: object, apiVersion: string): object;
}

interface ConversionRequest {
  readonly uid: string;
  readonly desiredAPIVersion: string;
  readonly objects: readonly Record<string, unknown>[];
}

/**
 * Answers a ConversionReview. A failed conversion also gets HTTP 200, and the API server passes its message on to the
 * user.
 */
export function handleConversionReview(
  kinds: readonly Convertible[],
  body: string,
  onFailure: (message: string) => void,
): HttpResponse {
  const request = parseRequest(body);
  if (!request)
    return { code: 400, body: 'Send a ConversionReview with request.uid, desiredAPIVersion and objects.\n' };
  const { uid, desiredAPIVersion, objects } = request;
  let response: object;
  try {
    const convertedObjects = objects.map((object) => convert(kinds, object, desiredAPIVersion));
    response = { uid, result: { status: 'Success' }, convertedObjects };
  } catch (error) {
    onFailure(getErrorMessage(error));
    response = { uid, result: { status: 'Failure', message: getErrorMessage(error) } };
  }
  const review = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'ConversionReview', response };
  return { code: 200, body: JSON.stringify(review), contentType: 'application/json' };
}

function convert(kinds: readonly Convertible[], object: Record<string, unknown>, apiVersion: string): object {
  const parseGroup = (text: string): string | undefined => text.split('/')[0];
  const kind = kinds.find(
    (each) => each.kind === object.kind && parseGroup(each.apiVersion) === parseGroup(apiVersion),
  );
  if (!kind) throw new Error(`This controller does not convert ${String(object.kind)}. Add it to its \`kinds\`.`);
  try {
    return kind.convert(object, apiVersion);
  } catch (error) {
    const { name = '' } = (object.metadata ?? {}) as { name?: string };
    throw new Error(`${kind.kind} "${name}" cannot become ${apiVersion}: ${getErrorMessage(error)}`, { cause: error });
  }
}

function parseRequest(body: string): ConversionRequest | undefined {
  try {
    const { request } = JSON.parse(body) as { request: ConversionRequest };
    const { uid, desiredAPIVersion, objects } = request;
    const isValid = typeof uid === 'string' && typeof desiredAPIVersion === 'string' && objects.every(isRecord);
    return isValid ? request : undefined;
  } catch {
    return undefined;
  }
}
