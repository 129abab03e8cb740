import { X509Certificate } from 'node:crypto';
import { type InstanceReport, instanceReportSchema } from '../../../lib/api/wire/instance-report';
import type { Credentials } from '../../runtime/credentials';
import { type MetricFamilies, toEpochSeconds } from '../../runtime/metrics';

/** Builds the metrics that the agent knows without asking PostgreSQL. */
export function buildInstanceMetrics(report: InstanceReport, standbyCluster: boolean): MetricFamilies {
  const { role, version } = report;
  const roles = instanceReportSchema.shape.role.options;
  return {
    instance_role: ['1 for the role that this instance has.', roles.map((each) => [{ role: each }, each === role])],
    instance_ready: ['1 while it serves: commits as the primary, or reads as a standby that streams.', report.ready],
    instance_stuck: ['1 while it waits for something that may need a person.', report.stuck],
    election_term: ['The number of the latest election that it knows of.', report.term || undefined],
    postgresql_info: ['The version that last ran.', version ? [[{ version }, 1]] : undefined],
    postgresql_start_timestamp_seconds: ['When PostgreSQL last started.', toEpochSeconds(report.startedAt)],
    settings_pending_restart: ['Settings that wait for a restart.', report.pendingRestart.length],
    wal_timeline: ['The timeline that it is on.', report.timeline],
    wal_position_bytes: ['The end of its WAL.', report.position],
    replication_lag_bytes: ["WAL of the primary's that this standby has not replayed.", report.lagBytes],
    source_following: [
      '1 while this instance of a standby cluster follows its source, else 0.',
      standbyCluster ? report.following?.reason === 'Following' : undefined,
    ],
  };
}

export function buildApiServerMetrics(reachable: boolean): MetricFamilies {
  return {
    api_server_reachable: ['0 while its agent cannot reach the API server, and so cannot fail over.', reachable],
  };
}

interface ValidityPeriod {
  readonly from: number;
  readonly to: number;
}

function parseValidityPeriods(pem: string): ValidityPeriod[] {
  return (pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [])
    .map((text) => new X509Certificate(text))
    .map(({ validFrom, validTo }) => ({ from: Date.parse(validFrom) / 1000, to: Date.parse(validTo) / 1000 }));
}

/** While a CA is being renewed there are two CA certificates, and the one that expires later counts. */
export function buildCertificateMetrics({ server, tls }: Pick<Credentials, 'server' | 'tls'>): MetricFamilies {
  const found = Object.entries({
    server: parseValidityPeriods(server.cert)[0],
    peer: parseValidityPeriods(tls.cert)[0],
    authority: parseValidityPeriods(tls.ca).sort((a, b) => b.to - a.to)[0],
  });
  return {
    certificate_expiry_timestamp_seconds: [
      'When a certificate in use expires.',
      found.map(([certificate, valid]) => [{ certificate }, valid?.to]),
    ],
    certificate_lifetime_seconds: [
      'How long it is valid in all.',
      found.map(([certificate, valid]) => [{ certificate }, valid && valid.to - valid.from]),
    ],
  };
}

export function buildLogMetrics(droppedLines: number): MetricFamilies {
  return {
    log_dropped_lines_total: ['Lines that standard output did not take in time.', droppedLines],
  };
}

/** @param unconfirmed is `undefined` until the agent has a server. */
export function buildCommitMetrics(unconfirmed: number | undefined): MetricFamilies {
  return {
    commits_unconfirmed_total: ['Commits that succeeded after their wait for a standby was cancelled.', unconfirmed],
  };
}
