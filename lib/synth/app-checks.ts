import type { ApiObject } from 'cdk8s';
import type { Construct, IConstruct } from 'constructs';
import { describeFault } from '../api/schema/validation';
import { checkTogether, type Declared, isReadWhole } from '../checks';
import type { NamedPolicy } from '../checks/policy';
import { apiObjectsIn, manifestOf } from './api-objects';
import { isMarked, mark } from './marks';
import { trackSynths, validateOnce } from './once';
import { warner } from './warnings';

/** A construct that is marked as a `Policy`. */
interface PolicyHolder extends IConstruct {
  readonly definition: NamedPolicy;
}

/** Adds the checks that span the whole app, once however many constructs ask. */
export function checkWholeApp(scope: Construct): void {
  const app = scope.node.root;
  if (isMarked(app, 'Checked')) return;
  mark(app, 'Checked');
  if (!isMarked(app, 'PlatformApp')) trackSynths(app);
  const warn = warner();
  validateOnce(app, () => {
    const holders = app.node.findAll().filter((each): each is PolicyHolder => isMarked(each, 'Policy'));
    const policies = holders.map(({ definition }) => definition);
    const declared = apiObjectsIn(app).map((object) => declarationOf(object, policies));
    return checkTogether(declared, { now: new Date(), policies }).flatMap((finding) => {
      const text = `[${finding.at.source}] ${describeFault(finding)}`;
      if (finding.severity === 'error') return [text];
      warn(text);
      return [];
    });
  });
}

/** Rendering is what costs, so it is kept for the objects whose contents a check reads. */
function declarationOf(object: ApiObject, policies: readonly NamedPolicy[]): Declared {
  const { apiVersion, kind, name, metadata, node } = object;
  const identity = { apiVersion, kind, metadata: { name, namespace: metadata.namespace } };
  if (!isReadWhole(identity, policies)) return { source: node.path, manifest: identity };
  const whole = manifestOf(object);
  // A JSON patch may have removed the name, which the object's own validation reports.
  const manifest = whole.metadata?.name ? whole : { ...whole, metadata: { ...identity.metadata, ...whole.metadata } };
  return { source: node.path, manifest };
}
