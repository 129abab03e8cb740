import type { Construct } from 'constructs';
import { tenantKind } from '../api/v1/tenant/kind';
import { isReservedNamespace } from '../api/v1/tenant/names';
import { warnAtSynth } from '../synth/diagnostics';
import { CustomResource } from './custom-resource';
import type { TenantNamespaceProps } from './props.generated';

/** A team's namespace, with its quota, network policy and access. The id is the namespace's name. */
export class TenantNamespace extends CustomResource {
  constructor(scope: Construct, id: string, props: TenantNamespaceProps = {}) {
    super(scope, id, tenantKind, props);
    if (!isReservedNamespace(this.name)) return;
    warnAtSynth(this, () => [
      `${this.name} is a system namespace, so the controller will refuse this tenant. Choose another name.`,
    ]);
  }
}
