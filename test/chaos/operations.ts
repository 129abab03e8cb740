import { archiveRow } from '../support/backups';
import { requestRotation, untilPasswordChanged } from '../support/credentials';
import type { Database } from '../support/database';
import { eventually } from '../support/eventually';
import { howdah } from '../support/howdah';
import { uniqueName } from '../support/namespaces';
import { untilPodsRunMajor, untilUpgradeStatus, UPGRADE_WAIT } from '../support/upgrades';
import type { Random } from './random';

/** Routine work on a database, which a fault interrupts. */
export interface Operation {
  readonly name: string;
  /** Starts the operation. Returns once it is under way, with a function that waits until it has succeeded. */
  begin(): Promise<() => Promise<unknown>>;
}

/** A time in which the backups of one major version can be restored to any moment, by the clients' clock. */
export interface Window {
  readonly version: string;
  readonly from: number;
  to: number;
}

const LATEST_VERSION = 18;

/** The operations that a database goes through in its life. The class also tracks which times can be restored. */
export class Operations {
  readonly windows: Window[] = [];
  private readonly all: Operation[] = [
    { name: 'a backup', begin: () => this.backUp() },
    { name: 'a rolling restart', begin: () => this.roll() },
    { name: 'a rotation', begin: () => this.rotate() },
    { name: 'a major upgrade', begin: () => this.upgrade() },
  ];
  private deck: Operation[] = [];

  constructor(private readonly db: Database) {}

  /** Picks the next operation. Every kind comes up before any is repeated, and upgrades stop at the latest version. */
  next(random: Random): Operation {
    if (this.deck.length === 0) {
      const upgradable = Number(this.windows.at(-1)!.version) < LATEST_VERSION;
      this.deck = random.shuffled(upgradable ? this.all : this.all.slice(0, -1));
    }
    return this.deck.pop()!;
  }

  async openWindow(): Promise<void> {
    await eventually(() => howdah('backup', this.db), UPGRADE_WAIT);
    const now = performance.now();
    this.windows.push({ version: (await this.db.get()).spec.version, from: now, to: now });
  }

  async closeWindow(): Promise<void> {
    this.windows.at(-1)!.to = performance.now();
    await archiveRow(this.db);
  }

  private async backUp(): Promise<() => Promise<unknown>> {
    const { db } = this;
    await howdah('backup', db, '--no-wait');
    // The fault may end that backup. The next backup builds on whatever it has left in the store.
    return () => eventually(() => howdah('backup', db, '--incremental'), UPGRADE_WAIT);
  }

  private async roll(): Promise<() => Promise<unknown>> {
    await this.db.change({ podMetadata: { labels: { rolled: uniqueName('at') } } });
    return () => this.db.settled(UPGRADE_WAIT);
  }

  private async rotate(): Promise<() => Promise<unknown>> {
    const before = await this.db.credentials();
    await requestRotation(this.db);
    return () => untilPasswordChanged(this.db, 'app', before);
  }

  private async upgrade(): Promise<() => Promise<unknown>> {
    const { db } = this;
    const to = Number(this.windows.at(-1)!.version) + 1;
    await this.closeWindow();
    await db.change({ version: `${to}` });
    await eventually(async () => {
      if ((await db.record()).upgrade?.to !== to) throw new Error('pg_upgrade has not begun.');
    }, UPGRADE_WAIT);
    return async () => {
      const { stage, message } = await untilUpgradeStatus(db, { to, stage: expect.stringMatching(/Completed|Failed/) });
      if (stage === 'Failed') throw new Error(message);
      await untilPodsRunMajor(db, to);
      await this.openWindow();
    };
  }
}
