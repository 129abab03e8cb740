import type { ResolvedClusterSpec } from '../../lib/api/v1/cluster/kind';
import type { PlatformSettings } from '../../lib/api/v1/platform/settings';
import type { AuditConfig } from '../../lib/api/wire/audit';

/** With no receiver to be found, records are still kept, on standard output. Status tells of that. */
export function auditConfigOf(
  { security: { audit } }: ResolvedClusterSpec,
  platform: Pick<PlatformSettings, 'syslogAddress'>,
): AuditConfig | undefined {
  if (!audit.enabled) return undefined;
  return audit.logDestination === 'syslog' ? { syslogAddress: audit.syslogAddress ?? platform.syslogAddress } : {};
}
