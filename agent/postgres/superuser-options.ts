import { SESSION_OPTIONS } from './session';

/**
 * `PGOPTIONS` for a program that connects as the superuser, such as pgBackRest. A `Session` turns the newer time-outs
 * off once it has connected. A program does not, so it must start without them.
 *
 * @param more Further settings, none with a space in its value.
 */
export function buildSuperuserOptions(major: number, more: Readonly<Record<string, string>> = {}): string {
  const settings = Object.entries({
    ...(major >= 14 && { idle_session_timeout: '0' }),
    ...(major >= 17 && { transaction_timeout: '0' }),
    ...more,
  });
  return [SESSION_OPTIONS, ...settings.map(([name, value]) => `-c ${name}=${value}`)].join(' ');
}

/**
 * For the connections that probe, copy and back up a server. A base backup writes its manifest to a temporary file, and
 * so does a large catalog query, so the spec's limit on those must not apply.
 */
export function maintenanceOptions(major: number): string {
  return buildSuperuserOptions(major, { temp_file_limit: '-1' });
}
