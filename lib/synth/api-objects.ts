import { ApiObject } from 'cdk8s';
import type { IConstruct } from 'constructs';
import type { Manifest } from '../checks/declared';
import { oncePerConstruct } from './once';

export function apiObjectsIn(scope: IConstruct): ApiObject[] {
  return scope.node.findAll().filter((construct): construct is ApiObject => ApiObject.isApiObject(construct));
}

/** The object as it will be written. The checks share the result, so leave it unchanged. */
export const manifestOf = oncePerConstruct((object: ApiObject) => object.toJson() as Manifest);
