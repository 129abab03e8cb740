import { buildAuditFindings } from '../../../../../controller/cluster/features/audit';
import { buildInstanceView } from '../../../../../lib/api/derive/instances';
import type { AuditReport } from '../../../../../lib/api/wire/audit';
import { planCluster } from '../../decisions';
import { observed, pod, record, settings } from '../../fixtures';

const SYSLOG = { logDestination: 'syslog' } as const;

function findings(audit: object, reports: Partial<AuditReport>[], syslogAddress?: string) {
  const plan = planCluster(observed({ spec: { security: { audit: { enabled: true, ...audit } } } }), {
    ...settings,
    syslogAddress,
  });
  const usual = { method: 'pgaudit', statements: 'ddl, write', awaitsRestart: false, dropped: 0 } as const;
  const views = reports.map((reported, n) =>
    buildInstanceView(`db-${n}`, pod(n, { audit: { ...usual, ...reported } }), record()),
  );
  return buildAuditFindings(plan, views);
}

test.each<[string, boolean, RegExp, Parameters<typeof findings>]>([
  ['Pgaudit', true, /to stdout/, [{}, [{}], 'platform:514']],
  ['Pgaudit', true, /to platform:514/, [SYSLOG, [{}], 'platform:514']],
  ['Pgaudit', true, /to own:514/, [{ ...SYSLOG, syslogAddress: 'own:514' }, [{}], 'platform:514']],
  ['StatementLog', true, /has no pgaudit/, [{}, [{ method: 'log_statement' }]]],
  ['StatementLog', true, /until a restart/, [{}, [{ method: 'log_statement', awaitsRestart: true }, {}]]],
  ['Starting', false, /No instance/, [{}, []]],
  ['NoSyslogAddress', false, /Set spec.security.audit.syslogAddress/, [SYSLOG, [{}]]],
  ['SyslogAddressUnused', false, /Set logDestination/, [{ syslogAddress: 'own:514' }, [{}]]],
  [
    'SyslogUnreachable',
    false,
    /db-1 cannot send to platform:514: no route/,
    [SYSLOG, [{}, { error: 'no route' }], 'platform:514'],
  ],
  ['UnknownClass', false, /"writes"/, [{}, [{ statements: 'writes' }]]],
  ['NoStatements', false, /Remove pgaudit.log/, [{}, [{ statements: '-read' }]]],
  ['NoStatements', false, /Remove pgaudit.log/, [{}, [{ statements: 'write, -ALL' }]]],
  ['Pgaudit', true, /to stdout/, [{}, [{ statements: 'all, -misc' }]]],
  ['NoStatements', false, /Remove log_statement/, [{}, [{ method: 'log_statement', statements: 'none' }]]],
])('Auditing has the reason %s, the status %s and the message %s', (reason, status, message, given) => {
  expect(findings(...given).conditions).toEqual([
    { type: 'Auditing', status, reason, message: expect.stringMatching(message) },
  ]);
});

test("the counts of dropped records are summed, and the method is the primary's", () => {
  const { status } = findings(SYSLOG, [{ dropped: 2 }, { dropped: 3, method: 'log_statement' }], 'platform:514');
  expect(status).toEqual({ method: 'pgaudit', statements: 'ddl, write', destination: 'platform:514', dropped: 5 });
});

test("a standby's report does not hide that the primary's audit log has failed to start", () => {
  const plan = planCluster(observed({ spec: { security: { audit: { enabled: true } } } }), settings);
  const pods = [
    pod(0, { failedFeatures: [{ name: 'audit', message: 'Broken.' }] }),
    pod(1, { audit: { method: 'pgaudit', statements: 'ddl', awaitsRestart: false, dropped: 0 } }),
  ];
  const views = pods.map((each) => buildInstanceView(each.metadata.name, each, record()));
  expect(buildAuditFindings(plan, views).conditions).toMatchObject([
    { status: false, message: expect.stringContaining('db-0') },
  ]);
});

test('with auditing off, the status says nothing about it', () => {
  expect(findings({ enabled: false }, [{}])).toEqual({ conditions: [] });
});
