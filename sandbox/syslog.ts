import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { ports } from './network/addresses';
import type { Endpoint } from './network/ruleset';
import type { Command } from './process/run';
import type { Sandbox } from './settings';
import type { DaemonSpec } from './supervisor/daemon';
import { libraryFolders } from './tools/debian';

/** Where the platform's audit logs go. */
export function syslogEndpoint({ addresses }: Sandbox): Endpoint {
  return { host: addresses.controlPlane, port: ports.syslog };
}

/** The file in which the syslog receiver stores the messages that it gets. */
export function syslogFile({ layout }: Sandbox): string {
  return path.join(layout.logs, 'syslog-received.log');
}

/** Writes rsyslog's configuration and returns its command. rsyslog writes each parsed message to `file` as JSON. */
export function rsyslogCommand(rsyslogd: string, { host, port }: Endpoint, file: string): Command {
  const parts = ['hostname', 'app-name', 'msgid', 'syslogfacility-text', 'msg'];
  const line = parts.map((part) => `\\"${part}\\":\\"%${part}:::json%\\"`).join(',');
  const configuration = `${file}.conf`;
  writeFileSync(
    configuration,
    [
      'global(maxMessageSize="64k")',
      'module(load="imtcp")',
      `input(type="imtcp" address="${host}" port="${port}" ruleset="received")`,
      `template(name="parts" type="string" string="{${line}}\\n")`,
      `ruleset(name="received") { action(type="omfile" file="${file}" template="parts") }`,
      '',
    ].join('\n'),
  );
  // An unpacked copy does not find its modules by itself.
  const unpacked = libraryFolders(path.join(rsyslogd, '../../root')).map((folder) => path.join(folder, 'rsyslog'));
  return [rsyslogd, '-n', '-iNONE', '-f', configuration, ...(unpacked.length > 0 ? ['-M', unpacked.join(':')] : [])];
}

/** rsyslog, as the platform's receiver of audit logs. */
export function syslogDaemon(sandbox: Sandbox): DaemonSpec {
  const command = rsyslogCommand(sandbox.tools.rsyslog, syslogEndpoint(sandbox), syslogFile(sandbox));
  return { name: 'syslog', command };
}
