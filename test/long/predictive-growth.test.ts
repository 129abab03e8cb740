import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { PersistentVolumeClaim, StatefulSet } from '../../kube/resources';
import { parseQuantity } from '../../lib/api/schema/quantity';
import type { Cluster } from '../../lib/api/v1/cluster/kind';
import { STATUS_PORT } from '../../lib/api/wire/instance';
import { recordWrites } from '../support/audit';
import { client } from '../support/client';
import { Database } from '../support/database';
import { listEventMessages } from '../support/events';
import { eventually } from '../support/eventually';
import { runHowdah } from '../support/howdah';
import { Instance } from '../support/instances';
import { uniqueName } from '../support/namespaces';
import { describeSandboxOnly } from '../support/sandbox-only';
import { createReadyTenant, declareTenant, discardTenants } from '../support/tenants';

const PATIENT = { timeoutMs: 240_000 };
const SIZE = '1280Mi';
const BATCH_MS = 250;
const ROWS_PER_BATCH = 1120;
/** 25% of the last 30 s. A sample is taken every 5 s, and WAL comes and goes in segments that are 3 s of these inserts. */
const RESOLUTION_SECONDS = 7.5;

const namespace = uniqueName('growth');
const [fixed, growing] = [new Database(namespace, 'fixed'), new Database(namespace, 'growing')];
const storage = { size: SIZE, autoGrow: { maxSize: '4Gi' } };
const first = (db: Database) => new Instance(db, `${db.name}-0`);

/**
 * Measures the volume's files independently of the agent. `du` fails when a file is deleted meanwhile, but still prints
 * its sum.
 */
function bytesIn(folder: string): Promise<number> {
  return new Promise((resolve) => execFile('du', ['-sB1', folder], (_, output) => resolve(parseInt(output, 10))));
}

async function readPvcSize(db: Database, ordinal = 0): Promise<string | undefined> {
  const claim = await client.get(PersistentVolumeClaim, { name: `data-${db.name}-${ordinal}`, namespace });
  return claim?.status?.capacity?.storage;
}

/** Inserts rows of a kilobyte at a steady rate, each with its own transaction ID. A late batch is made up for. */
async function insertSteadily(db: Database, signal: AbortSignal): Promise<void> {
  let connection = await db.connect();
  await connection.query('create table readings (at timestamptz default now(), value text)');
  const batch = `do $$ begin for n in 1..${ROWS_PER_BATCH} loop
    begin insert into readings (value) values (repeat(md5(n::text), 32)); exception when others then raise; end;
  end loop; end $$`;
  for (let dueAt = Date.now(); !signal.aborted; dueAt += BATCH_MS) {
    await sleep(Math.max(0, dueAt - Date.now()));
    // Near the end of its volume, a database refuses the batch or ends its session.
    const refusal = await connection.query(batch).then(
      () => undefined,
      (error: Error & { code?: string }) => error,
    );
    if (refusal && !['25006', '57P01'].includes(refusal.code ?? '')) throw refusal;
    if (refusal?.code === '57P01') connection = await db.connect();
  }
  await connection.end();
}

interface Filling {
  /** When its files would take up the size in its spec. */
  readonly fullAt: number;
  /** Each forecast that the status gave before then, and when it was first seen. */
  readonly forecasts: { at: number; fullAt: number }[];
  /** The largest share of its PVC that the database used, and when that PVC was first seen to be larger. */
  readonly peak: number;
  readonly grownAt: number | undefined;
}

/** Writes are refused in a volume's last twentieth, so the time for that part follows from the last 20 s before it. */
async function watchFilling(db: Database): Promise<Filling> {
  const folder = await first(db).volumeFolder();
  const forecasts: Filling['forecasts'] = [];
  const counts: { at: number; used: number }[] = [];
  let [peak, grownAt] = [0, undefined as number | undefined];
  for (;;) {
    const [used, claim, { status }] = await Promise.all([bytesIn(folder), readPvcSize(db), db.get()]);
    const at = Date.now();
    peak = Math.max(peak, used / parseQuantity(claim!));
    if (claim !== SIZE) grownAt ??= at;
    counts.push({ at, used });
    if (used >= 0.94 * parseQuantity(SIZE)) {
      const earlier = counts.findLast((count) => count.at <= at - 20_000)!;
      const leftMs = ((parseQuantity(SIZE) - used) * (at - earlier.at)) / (used - earlier.used);
      return { fullAt: at + leftMs, forecasts, peak, grownAt };
    }
    const fullAt = Date.parse(status?.forecast?.disk?.fullAt ?? '');
    if (fullAt && fullAt !== forecasts.at(-1)?.fullAt) forecasts.push({ at, fullAt });
    await sleep(500);
  }
}

describeSandboxOnly('under steady inserts', () => {
  const stop = new AbortController();
  let inserting: Promise<unknown>;
  let watched: { fixed: Filling; growing: Filling };
  /** How things stood when both had been watched to their end. */
  let grown: { claims: (string | undefined)[]; cluster: Cluster; resizes: string[] };

  beforeAll(async () => {
    // Room for both, and for 1Gi more. A step ends on a whole number of Gi.
    await createReadyTenant(namespace, { quota: { storage: '3584Mi' } });
    await fixed.declare({ storage: { size: SIZE }, deletionPolicy: 'Delete' });
    await growing.declare({ storage, deletionPolicy: 'Delete' });
    await Promise.all([fixed.settled(PATIENT), growing.settled(PATIENT)]);
    inserting = Promise.all([fixed, growing].map((db) => insertSteadily(db, stop.signal)));
    const watching = Promise.all([watchFilling(fixed), watchFilling(growing)]);
    await Promise.race([watching, inserting]);
    watched = { fixed: (await watching)[0], growing: (await watching)[1] };
    grown = {
      claims: [await readPvcSize(growing), await readPvcSize(fixed)],
      cluster: await growing.get(),
      resizes: await listEventMessages(growing, 'ResizingVolume'),
    };
  }, 900_000);
  afterAll(async () => {
    stop.abort();
    try {
      await inserting;
    } finally {
      await discardTenants(namespace);
    }
  });

  test('each forecast is within 25% of the real time to full, and in the last 30 s within 7.5 s', () => {
    const { fullAt, forecasts } = watched.fixed;
    const judged = forecasts
      .map(({ at, fullAt: forecast }) => ({ real: (fullAt - at) / 1000, forecast: (forecast - at) / 1000 }))
      .map((each) => ({ ...each, error: (each.forecast - each.real) / each.real }));
    const lines = judged.map(
      ({ real, forecast, error }) =>
        `Forecast ${forecast.toFixed(1)} s to full, observed ${real.toFixed(1)} s: error ${(100 * error).toFixed(1)}%\n`,
    );
    process.stdout.write(lines.join(''));
    expect(judged[0]?.real).toBeGreaterThan(60);
    const off = judged.filter(
      ({ real, forecast }) => Math.abs(forecast - real) > Math.max(0.25 * real, RESOLUTION_SECONDS),
    );
    expect(off).toEqual([]);
  });

  test('the volume with autoGrow grows before then, as far as the quota allows, and its spec is not written', () => {
    const { fullAt, grownAt, peak } = watched.growing;
    process.stdout.write(
      `The volume grew ${((fullAt - grownAt!) / 1000).toFixed(1)} s before it would have been full\n`,
    );
    expect(grownAt).toBeLessThan(fullAt);
    expect(peak).toBeLessThan(1);
    expect(grown.claims).toEqual(['2Gi', SIZE]);
    const { metadata, spec, status } = grown.cluster;
    expect([metadata.generation, spec.storage]).toEqual([1, storage]);
    expect(status).toMatchObject({ storageSize: SIZE, grownSize: '2Gi' });
    expect(grown.resizes).toEqual(['Asked for 2Gi for data-growing-0, ahead of need.']);
  });

  /** Conditions, the command line and metrics say what runs out, and why nothing more grows. */
  async function explainWhatRunsOut(): Promise<void> {
    await fixed.condition('VolumeFilling', { status: 'True', reason: 'AutoGrowOff' });
    await growing.condition('VolumeFilling', { status: 'True', reason: 'QuotaExceeded' });
    const { stdout } = await runHowdah(['status', 'growing', '-n', namespace]);
    expect(stdout).toMatch(/of 2 GiB, and at .* is full at 20[^]*Raise its quota.storage/);

    // A row takes one ID, and its batch another.
    const seconds = 2 ** 31 / (((ROWS_PER_BATCH + 1) * 1000) / BATCH_MS);
    const { wraparound } = (await growing.get()).status!.forecast!;
    expect(wraparound).toMatchObject({ counter: 'transaction', overdue: false });
    expect(Math.abs((Date.parse(wraparound!.at) - Date.now()) / 1000 / seconds - 1)).toBeLessThan(0.25);
    const { host } = await growing.address({ pod: 'growing-0' });
    const metrics = await (await fetch(`http://${host}:${STATUS_PORT}/metrics`)).text();
    for (const series of ['volume_full_in_seconds', 'wraparound_in_seconds{counter="transaction"}']) {
      expect(metrics).toContain(`\nhowdah_${series} `);
    }
    expect(metrics).toContain('\nhowdah_data_checksums_enabled 1\n');
  }

  /** With more quota it grows to its maximum, and no further. */
  async function growToMaximum(): Promise<void> {
    await growing.declare({ storage: { size: SIZE, autoGrow: { maxSize: '2400Mi' } }, deletionPolicy: 'Delete' });
    await declareTenant(namespace, { quota: { storage: '16Gi' } });
    await eventually(async () => expect(await readPvcSize(growing)).toBe('2400Mi'), PATIENT);
    await growing.condition('VolumeFilling', { reason: 'MaxSizeReached' });
    stop.abort();
    await inserting;
  }

  /** A smaller size in Git and the removal of autoGrow are harmless, and a new instance gets the grown size. */
  async function keepGrownSize(): Promise<void> {
    await growing.settled(PATIENT);
    const writes = recordWrites();
    const autoGrow = { maxSize: '2400Mi' };
    for (const declared of [{ size: '1600Mi', autoGrow }, { size: SIZE, autoGrow }, { size: SIZE }]) {
      expect((await growing.declare({ storage: declared, deletionPolicy: 'Delete' })).spec.storage).toEqual(declared);
      expect((await growing.settled(PATIENT)).status).toMatchObject({ storageSize: SIZE, grownSize: '2400Mi' });
    }
    const touched = writes().filter(
      (write) => write.namespace === namespace && write.user.includes('howdah-controller'),
    );
    expect(touched.filter(({ resource }) => /statefulsets|pods|claims/.test(resource))).toEqual([]);

    await growing.change({ instances: 2 });
    const template = (await client.get(StatefulSet, growing.key))?.spec?.volumeClaimTemplates?.[0];
    expect(template?.spec?.resources?.requests?.storage).toBe('2400Mi');
    await growing.settled(PATIENT);
    expect([await readPvcSize(growing), await readPvcSize(growing, 1)]).toEqual(['2400Mi', '2400Mi']);
  }

  test('a volume that the quota holds back says so, grows to its maximum with more, and keeps that size', async () => {
    await explainWhatRunsOut();
    await growToMaximum();
    await keepGrownSize();
  }, 900_000);

  test('a maximum below the size is refused', async () => {
    await expect(fixed.change({ storage: { autoGrow: { maxSize: '100Mi' } } })).rejects.toThrow(
      /spec.storage.autoGrow.maxSize.*must be at least spec.storage.size/,
    );
  });
});
