// Tests the page checks, the disk errors in the log and the measurements against a real server.
import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync, statSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { parseDiskError } from '../../../../agent/features/predictive/disk-errors';
import { Evidence } from '../../../../agent/features/predictive/evidence';
import { measureDisk, measureServer } from '../../../../agent/features/predictive/measure';
import { PAGE_BYTES, PageChecker, readPageDigest } from '../../../../agent/features/predictive/pages';
import { recheckLoggedPages, scrub, type ScrubContext } from '../../../../agent/features/predictive/scrubber';
import type { Session } from '../../../../agent/postgres/sql/session';
import { buildDataVolume, VolumeList } from '../../../../agent/postgres/volume/volume-list';
import { eventually } from '../../../support/eventually';
import { damagePage } from '../../../support/faults';
import { CheckedServer } from './checked-server';

export function describePages(major: number): void {
  describe(`on PostgreSQL ${major}`, () => {
    const signal = new AbortController().signal;
    let server: CheckedServer, dataDir: string, session: Session, context: ScrubContext;

    const table = (name: string): Promise<string> =>
      server.ask(
        `create table ${name} as select n, repeat('x', 500) as filler from generate_series(1, 4000) as n`,
        `select count(*) from ${name}`,
        'checkpoint',
        `select pg_relation_filepath('${name}')`,
      );
    const found = () => context.evidence.facts.pages.map(({ file, block }) => [file, block]);
    const readPage = (file: string, block: number) =>
      readFileSync(path.join(dataDir, file)).subarray(block * PAGE_BYTES, (block + 1) * PAGE_BYTES);

    // The tests damage the server's files, and a scrub reads them all.
    beforeEach(async () => {
      server = new CheckedServer(major);
      dataDir = server.dataDir;
      session = server.newSession();
      await server.start();
      const checker = (await PageChecker.open(session, signal))!;
      context = { dataDir, checker, signal, evidence: await Evidence.open(dataDir) };
      await context.evidence.dropStale();
    }, 300_000);
    afterEach(() => {
      session.close();
      server.stop();
    });

    test('a scrub finds each kind of damage and nothing else, and its findings survive a restart', async () => {
      const file = await table('cold');
      const intact = readPage(file, 7);
      damagePage(dataDir, file, 1);
      // These are a header with a later LSN, a header that marks the page as new, and a page in the wrong place.
      damagePage(dataDir, file, 2, 0, Buffer.alloc(8, 0xff));
      damagePage(dataDir, file, 3, 0, Buffer.alloc(512));
      damagePage(dataDir, file, 260, 0, readPage(file, 4));
      // These do not count as damage: a new page, the first half of the page after it, and a page that is read half-way
      // through a write.
      appendFileSync(path.join(dataDir, file), Buffer.concat([Buffer.alloc(PAGE_BYTES), intact.subarray(0, 4096)]));
      damagePage(dataDir, file, 7, 4096, readPage(file, 8).subarray(4096));
      const check: PageChecker['check'] = async (...args) => {
        const result = await context.checker.check(...args);
        if (result.failing.some(({ block }) => block === 7)) damagePage(dataDir, file, 7, 0, intact);
        return result;
      };

      const isAwaitingFlush = context.checker.isAwaitingFlush.bind(context.checker);

      expect(await scrub({ ...context, checker: { check, isAwaitingFlush } }, Infinity, undefined)).toBe(true);
      expect(readPage(file, 7)).toEqual(intact);
      expect(found()).toEqual([1, 2, 3, 260].map((block) => [file, block]));
      await context.evidence.save();
      expect((await Evidence.open(dataDir)).report.damage).toEqual({
        since: expect.any(String),
        message: `Block 1 of ${file} is damaged, and so are others.`,
      });

      await context.evidence.dropStale();
      expect(found()).toHaveLength(4);
      await server.ask('drop table cold', 'checkpoint');
      await context.evidence.dropStale();
      expect(context.evidence.report.damage).toBeUndefined();
    }, 300_000);

    test("a page in a table's second file is checked under its block number within the table", async () => {
      const file = await table('large');
      truncateSync(path.join(dataDir, file), 2 ** 30);
      session.close();
      server.restart();
      await server.ask("insert into large select 1, repeat('y', 500) from generate_series(1, 100)", 'checkpoint');
      const { pages, failing } = await context.checker.check({ file: `${file}.1`, block: 0 }, 256, signal);
      expect([pages > 1, failing]).toEqual([true, []]);
      damagePage(dataDir, `${file}.1`, 1);
      session.close();
      server.restart();
      await expect(server.ask("select from large where ctid = '(131073,1)'")).rejects.toThrow('invalid page');
      const page = { file: `${file}.1`, block: 1 };
      await eventually(() =>
        expect(server.records().flatMap((record) => parseDiskError(record) ?? [])).toContainEqual({
          kind: 'page',
          page,
        }),
      );

      // Pages that the log names are checked again. A page that is intact in its file was read incorrectly.
      for (const block of [0, 1]) {
        const digest = (await readPageDigest(dataDir, { ...page, block }))!;
        context.evidence.addPage({ ...page, block, digest, proven: false });
      }
      await recheckLoggedPages(context);
      expect(context.evidence.facts.pages).toMatchObject([{ ...page, proven: true }]);
      expect(context.evidence.report.ioErrors?.message).toContain('block 0');
      await context.evidence.dropStale(Date.now() + 3601_000);
      expect(context.evidence.report).toMatchObject({ ioErrors: undefined, damage: expect.anything() });
      // A rebuild gives this file a new modification time.
      utimesSync(path.join(dataDir, 'PG_VERSION'), 1, 1);
      await context.evidence.dropStale();
      expect(found()).toEqual([]);
    }, 300_000);

    test('an error that a client raises is not taken for a disk error', async () => {
      const raise = (code: string, message: string) =>
        `do $$ begin raise warning '${message}' using errcode = '${code}'; end $$`;
      await server.ask(raise('XX001', 'invalid page in block 0 of relation base/1/1259'), raise('58030', 'made up'));
      const raised = await eventually(() => {
        const records = server.records().filter(({ message }) => /1259|made up/.test(message));
        expect(records).toHaveLength(2);
        return records;
      });
      expect(raised.map(parseDiskError)).toEqual([undefined, undefined]);
    });

    test('transaction IDs are counted without using one up, and the bounds of WAL come from the settings in force', async () => {
      const before = await measureServer(server.newSession(), signal);
      expect(before).toMatchObject({ walPlateauBytes: 96 * 2 ** 20, checksums: true, transaction: { freezeAge: 2e8 } });
      const used = Number(await server.ask('select txid_current()'));
      await server.ask('create table locked as select 1 as n');
      await server.ask('begin', 'select from locked for share', 'savepoint s', 'update locked set n = 2', 'commit');
      const after = await measureServer(server.newSession(), signal);
      expect([before.transaction.next, after.transaction.next]).toEqual([used, used + 4]);
      expect(after.multixact.next).toBe(before.multixact.next + 1);
    });

    test("a folder on a larger disk is measured by its files, and its capacity is the PVC's size", async () => {
      const measure = (storageBytes: number) => {
        const volume = buildDataVolume(dataDir, () => ({ storageBytes }));
        return measureDisk({ volumes: new VolumeList([volume]), segmentBytes: 2 ** 24 }, volume);
      };
      const before = await measure(2 ** 28);
      writeFileSync(path.join(server.folder, 'more'), Buffer.alloc(2 ** 23, 1));
      const after = await measure(2 ** 28);
      expect((after.usedBytes - before.usedBytes) / 2 ** 23).toBeCloseTo(1, 1);
      expect([after.capacityBytes, after.walBytes > 0, after.walBytes < after.usedBytes]).toEqual([
        2 ** 28,
        true,
        true,
      ]);

      const [, size] = execFileSync('df', ['-B1', '--output=size', dataDir]).toString().split('\n');
      const entireDisk = await measure(2 ** 60);
      expect(entireDisk.capacityBytes).toBeLessThanOrEqual(Number(size));
      expect(entireDisk.usedBytes).toBeGreaterThan(statSync(path.join(server.folder, 'more')).size);
    });

    test("a user's overload of page_checksum is not called", async () => {
      await server.ask('alter extension pageinspect set schema public');
      const takes = major >= 14 ? ['int', 'numeric'] : ['bigint', 'numeric'];
      for (const type of takes) {
        await server.ask(`create function page_checksum(bytea, ${type}) returns smallint
          language plpgsql as $$ begin raise 'planted'; end $$`);
      }
      const checker = (await PageChecker.open(session, signal))!;
      expect(await checker.check({ file: 'global/1262', block: 0 }, 1, signal)).toEqual({ pages: 1, failing: [] });
    });

    test('a torn page that replay has repaired in the buffers is not reported, but older damage is', async () => {
      const file = await table('torn');
      const written: Buffer = await server.ask(
        'set synchronous_commit = on',
        'update torn set n = 0 where n = 1',
        "select howdah_scrub.get_raw_page('torn', 0)",
      );
      session.close();
      server.crashAndStandBy(() => {
        damagePage(dataDir, file, 0, 0, Buffer.concat([written.subarray(0, 4096), Buffer.alloc(4096, 1)]));
        damagePage(dataDir, file, 9);
      });
      expect(await server.ask("select n from torn where ctid = '(0,2)'")).toBe(2);
      expect((await context.checker.check({ file, block: 0 }, 1, signal)).failing).toHaveLength(1);

      await scrub(context, Infinity, { file, block: 0 });
      expect(found()).toEqual([[file, 9]]);
    });
  });
}
