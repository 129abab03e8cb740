import { timestamp } from '../../../kube/objects';
import type { Instance } from '../../postgres/instance';
import {
  countIds,
  type DiskForecast,
  type DiskSample,
  forecastDisk,
  forecastWraparound,
  type IdSample,
  isFreezeOverdue,
} from './forecast';
import { type Counter, COUNTERS, measureDisk, measureServer, type ServerMeasures } from './measure';
import type { Outlook } from './outlook';
import { History } from './trend';

const QUERY_LIMIT_MS = 5000;

export interface IdForecast {
  readonly counter: Counter;
  readonly seconds: number | undefined;
  readonly overdue: boolean;
}

const inSeconds = (seconds: number): string => timestamp(new Date(Date.now() + seconds * 1000));

/** Keeps the history of one instance, and the forecasts that follow from it. */
export class Forecaster {
  disk: (DiskSample & Partial<DiskForecast>) | undefined;
  ids: readonly IdForecast[] = [];
  outlook: Outlook = {};
  /** What PostgreSQL last said. */
  server: ServerMeasures | undefined;
  private disks = new History<DiskSample>();
  private readonly counters = { transaction: new History<IdSample>(), multixact: new History<IdSample>() };

  constructor(private readonly instance: Instance) {}

  async sampleServer(): Promise<void> {
    const server = await measureServer(this.instance.newSession(), AbortSignal.timeout(QUERY_LIMIT_MS));
    this.server = server;
    this.ids = COUNTERS.map((counter) => {
      const [history, { next, age, freezeAge }] = [this.counters[counter], server[counter]];
      history.add({ at: performance.now() / 1000, used: countIds(history.latest, next), age });
      return { counter, seconds: forecastWraparound(history), overdue: isFreezeOverdue(age, freezeAge) };
    });
    const [first] = this.ids
      .flatMap(({ seconds, ...rest }) => (seconds === undefined ? [] : [{ ...rest, seconds }]))
      .sort((a, b) => Number(b.overdue) - Number(a.overdue) || a.seconds - b.seconds);
    const wraparound = first && { counter: first.counter, at: inSeconds(first.seconds), overdue: first.overdue };
    this.outlook = { ...this.outlook, wraparound };
  }

  /**
   * @param whole is false during a copy or a restore, which fills the volume fast and ends by itself.
   * @param restoringBytes is where it ends, if that is known.
   */
  async sampleDisk(whole: boolean, restoringBytes: number | undefined): Promise<void> {
    const { instance } = this;
    // The report has room for the forecast of one volume.
    const [volume] = instance.volumes.all;
    const claimedBytes = volume.getSize().storageBytes;
    const sample = { ...(await measureDisk(instance, volume)), at: performance.now() / 1000 };
    if (whole) this.disks.add(sample);
    else this.disks = new History();
    const bounds = { plateauBytes: this.server?.walPlateauBytes ?? 0, segmentBytes: instance.segmentBytes };
    const forecast = forecastDisk(this.disks, bounds);
    const { usedBytes, capacityBytes } = sample;
    const rise = forecast && {
      bytesPerSecond: Math.ceil(forecast.bytesPerSecond),
      steadySeconds: Math.round(forecast.steadySeconds),
      fullAt: inSeconds(forecast.seconds),
    };
    this.disk = { ...sample, ...forecast };
    const disk = { usedBytes, capacityBytes, claimedBytes, ...(whole ? rise : { restoringBytes }) };
    this.outlook = { ...this.outlook, disk };
  }
}
