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
import { ID_COUNTERS, type IdCounter, measureDisk, measureServer, type ServerMeasurements } from './measure';
import type { Figures } from './report-figures';
import { History } from './trend';

const QUERY_TIMEOUT_MS = 5000;

export interface IdForecast {
  readonly counter: IdCounter;
  readonly seconds: number | undefined;
  readonly overdue: boolean;
}

const formatTimeFromNow = (seconds: number): string => timestamp(new Date(Date.now() + seconds * 1000));

/** Samples the disk usage and the ID counters of one instance, and keeps the forecasts that follow from them. */
export class Forecaster {
  disk: (DiskSample & Partial<DiskForecast>) | undefined;
  ids: readonly IdForecast[] = [];
  figures: Figures = {};
  /** The latest measurements from PostgreSQL. */
  server: ServerMeasurements | undefined;
  private diskHistory = new History<DiskSample>();
  private readonly idHistories = { transaction: new History<IdSample>(), multixact: new History<IdSample>() };

  constructor(private readonly instance: Instance) {}

  async sampleServer(): Promise<void> {
    const server = await measureServer(this.instance.createSession(), AbortSignal.timeout(QUERY_TIMEOUT_MS));
    this.server = server;
    this.ids = ID_COUNTERS.map((counter) => {
      const history = this.idHistories[counter];
      const { next, age, freezeAge } = server[counter];
      history.add({ at: performance.now() / 1000, used: countIds(history.latest, next), age });
      return { counter, seconds: forecastWraparound(history), overdue: isFreezeOverdue(age, freezeAge) };
    });
    const [mostUrgent] = this.ids
      .flatMap(({ seconds, ...rest }) => (seconds === undefined ? [] : [{ ...rest, seconds }]))
      .sort((a, b) => Number(b.overdue) - Number(a.overdue) || a.seconds - b.seconds);
    const wraparound = mostUrgent && {
      counter: mostUrgent.counter,
      at: formatTimeFromNow(mostUrgent.seconds),
      overdue: mostUrgent.overdue,
    };
    this.figures = { ...this.figures, wraparound };
  }

  /**
   * @param isDataComplete False during a copy or a restore. Both fill the volume fast and then end, so they must not
   * feed the forecast.
   * @param restoringBytes The size that the data will have after the restore, if that is known.
   */
  async sampleDisk(isDataComplete: boolean, restoringBytes: number | undefined): Promise<void> {
    const { instance } = this;
    // The report holds the forecast of only one volume.
    const [volume] = instance.volumes.all;
    const claimedBytes = volume.getSize().storageBytes;
    const sample = { ...(await measureDisk(instance, volume)), at: performance.now() / 1000 };
    if (isDataComplete) this.diskHistory.add(sample);
    else this.diskHistory = new History();
    const bounds = { plateauBytes: this.server?.walPlateauBytes ?? 0, segmentBytes: instance.segmentBytes };
    const forecast = forecastDisk(this.diskHistory, bounds);
    const { usedBytes, capacityBytes } = sample;
    const growth = forecast && {
      bytesPerSecond: Math.ceil(forecast.bytesPerSecond),
      steadySeconds: Math.round(forecast.steadySeconds),
      fullAt: formatTimeFromNow(forecast.seconds),
    };
    this.disk = { ...sample, ...forecast };
    const disk = { usedBytes, capacityBytes, claimedBytes, ...(isDataComplete ? growth : { restoringBytes }) };
    this.figures = { ...this.figures, disk };
  }
}
