import type { ApiObject } from 'cdk8s';
import type { Construct, IConstruct } from 'constructs';
import { formatFieldError } from '../api/schema/validation';
import { checkTogether, type Declared, needsFullManifest } from '../checks';
import type { NamedPolicy } from '../checks/policy';
import { isMarked, listApiObjects, mark, renderManifest } from './construct-tree';
import { createWarningPrinter } from './diagnostics';
import { trackSynths, validateOnce } from './once';

/** A construct that is marked as a `Policy`. */
interface PolicyHolder extends IConstruct {
  readonly definition: NamedPolicy;
}

/** Adds the checks that span the whole app. They are added only once, however many constructs call this. */
export function checkWholeApp(scope: Construct): void {
  const app = scope.node.root;
  if (isMarked(app, 'Checked')) return;
  mark(app, 'Checked');
  if (!isMarked(app, 'PlatformApp')) trackSynths(app);
  const warn = createWarningPrinter();
  validateOnce(app, () => {
    const holders = app.node.findAll().filter((each): each is PolicyHolder => isMarked(each, 'Policy'));
    const policies = holders.map(({ definition }) => definition);
    const declared = listApiObjects(app).map((object) => toDeclared(object, policies));
    return checkTogether(declared, { now: new Date(), policies }).flatMap((finding) => {
      const text = `[${finding.at.source}] ${formatFieldError(finding)}`;
      if (finding.severity === 'error') return [text];
      warn(text);
      return [];
    });
  });
}

/** Rendering is slow, so only the objects whose contents a check reads are rendered. */
function toDeclared(object: ApiObject, policies: readonly NamedPolicy[]): Declared {
  const { apiVersion, kind, name, metadata, node } = object;
  const identity = { apiVersion, kind, metadata: { name, namespace: metadata.namespace } };
  if (!needsFullManifest(identity, policies)) return { source: node.path, manifest: identity };
  const rendered = renderManifest(object);
  // A JSON patch may have removed the name, which the object's own validation reports.
  const manifest = rendered.metadata?.name
    ? rendered
    : { ...rendered, metadata: { ...identity.metadata, ...rendered.metadata } };
  return { source: node.path, manifest };
}
