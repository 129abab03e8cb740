import { ApiObject } from 'cdk8s';
import type { IConstruct } from 'constructs';
import type { Manifest } from '../checks/declared';
import { oncePerConstruct } from './once';

/**
 * The marks that identify Howdah's constructs. They are registered symbols, since `instanceof` fails when an app holds
 * two copies of this package.
 */
export type Mark = 'PlatformApp' | 'Platform' | 'CustomController' | 'GitOps' | 'Root' | 'Checked' | 'Policy';

export function mark(target: object, name: Mark): void {
  Object.defineProperty(target, Symbol.for(`howdah.${name}`), { value: true });
}

export function isMarked(target: object, name: Mark): boolean {
  return Symbol.for(`howdah.${name}`) in target;
}

export function listApiObjects(scope: IConstruct): ApiObject[] {
  return scope.node.findAll().filter((construct): construct is ApiObject => ApiObject.isApiObject(construct));
}

/** Renders the object as it will be written. The checks share the result, so callers must not change it. */
export const renderManifest = oncePerConstruct((object: ApiObject) => object.toJson() as Manifest);
