import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { BASELINE, readBaseline, renewBaseline } from '../../scripts/compatibility/baseline';
import { findBreaks, readCurrentSurface, type Surface } from '../../scripts/compatibility/surface';

let surface: Surface;
beforeAll(() => void (surface = readCurrentSurface()), 300_000);

test('nothing that the baseline promises is broken (see docs/compatibility.md)', () => {
  expect(findBreaks(readBaseline(BASELINE), surface)).toEqual([]);
});

test('a loss in any part of the real surface is named', () => {
  const after: any = JSON.parse(JSON.stringify(surface));
  const { spec } = after.crds['postgresqlclusters.database.company.com'].versions.v1.schema.properties;
  spec.properties.networking.properties.port.default = '5433';
  delete after.exports.entries.howdah.Policy;
  delete after.exports.shapes.PostgreSQLClusterProps.members.storage.type.members.storageClass;
  delete after.exports.entries['howdah/schema'].defineKind;
  delete after.exports.shapes.Reconciliation.members.writeStatus;
  after.props.Platform.properties.clusterName.maxLength = 10;
  delete after.commands.howdah.properties.plan.properties['--strict'];
  delete after.commands['howdah-controller'].properties['--leader-elect'];
  after.metrics = after.metrics.filter((name: string) => !['howdah_leader', 'howdah_wal_timeline'].includes(name));
  expect(findBreaks(surface, after).sort()).toEqual(
    [
      'postgresqlclusters.database.company.com/v1.spec.networking.port: the default changed from 5432 to 5433',
      'Policy: is no longer exported from howdah',
      'PostgreSQLClusterProps.storage.storageClass: was removed',
      'defineKind: is no longer exported from howdah/schema',
      'Reconciliation.writeStatus: was removed',
      'Platform.clusterName: the maxLength changed from 63 to 10',
      'howdah plan --strict: was removed',
      'howdah-controller --leader-elect: was removed',
      'metrics: howdah_leader was removed',
      'metrics: howdah_wal_timeline was removed',
    ].sort(),
  );
});

describe('renewing', () => {
  const withMetrics = (...metrics: string[]): Surface => {
    return { crds: {}, exports: { entries: {}, shapes: {} }, props: {}, commands: {}, metrics };
  };
  let file: string;
  beforeEach(() => {
    file = path.join(fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-baseline-')), 'baseline.yaml');
    renewBaseline(file, withMetrics('a'), { acceptBreaks: true });
  });
  afterEach(() => fs.rmSync(path.dirname(file), { recursive: true }));

  test('records an addition', () => {
    expect(renewBaseline(file, withMetrics('a', 'b'), { acceptBreaks: false })).toEqual([]);
    expect(readBaseline(file).metrics).toEqual(['a', 'b']);
  });

  test('records a break only when told to', () => {
    expect(() => renewBaseline(file, withMetrics('b'), { acceptBreaks: false })).toThrow('metrics: a was removed');
    expect(readBaseline(file).metrics).toEqual(['a']);
    expect(renewBaseline(file, withMetrics('b'), { acceptBreaks: true })).toEqual(['metrics: a was removed']);
    expect(readBaseline(file).metrics).toEqual(['b']);
  });

  test('does not start anew by itself when the file is gone', () => {
    fs.rmSync(file);
    expect(() => renewBaseline(file, withMetrics(), { acceptBreaks: false })).toThrow('Restore it from Git');
  });
});
