import { buildCollectorMetrics, Collector } from '../../../../agent/features/monitoring/collector';
import { formatMetrics, type MetricFamilies } from '../../../../agent/runtime/metrics';

const FOUND: MetricFamilies = { answer: ['An answer.', 42] };

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

function createCollector(read: () => Promise<MetricFamilies>) {
  const [reads, errors] = [jest.fn(read), jest.fn()];
  return { reads, errors, collector: new Collector(reads, { limitMs: 3000, reuseMs: 60_000 }, errors) };
}

test('scrapes share one read until it is stale', async () => {
  const { collector, reads } = createCollector(() => Promise.resolve(FOUND));
  expect(await Promise.all([collector.collect(), collector.collect()])).toEqual([FOUND, FOUND]);
  jest.advanceTimersByTime(59_999);
  await collector.collect();
  expect(reads).toHaveBeenCalledTimes(1);
  jest.advanceTimersByTime(1);
  await collector.collect();
  expect(reads).toHaveBeenCalledTimes(2);
});

test('a read that hangs delays no scrape beyond the time limit, and is not started again until it ends', async () => {
  let end!: (families: MetricFamilies) => void;
  const { collector, reads } = createCollector(() => new Promise((resolve) => (end = resolve)));
  const first = collector.collect();
  jest.advanceTimersByTime(600_000);
  expect([await first, await collector.collect()]).toEqual([undefined, undefined]);
  expect(reads).toHaveBeenCalledTimes(1);
  end(FOUND);
  await jest.advanceTimersByTimeAsync(1000);
  void collector.collect();
  expect(reads).toHaveBeenCalledTimes(2);
});

test('a failure is reported, and tried again after a second', async () => {
  const { collector, reads, errors } = createCollector(() => Promise.resolve(FOUND));
  reads.mockRejectedValueOnce(new Error('no disk'));
  expect(await collector.collect()).toBeUndefined();
  expect(errors).toHaveBeenCalledWith(new Error('no disk'));
  jest.advanceTimersByTime(1000);
  expect(await collector.collect()).toEqual(FOUND);
});

test('a scrape has the metrics of the other collectors, and names the collector that failed', async () => {
  const results = [
    { name: 'volume', families: FOUND },
    { name: 'activity', families: undefined },
  ];
  expect((await formatMetrics(buildCollectorMetrics(results))).match(/^howdah.*/gm)).toEqual([
    'howdah_postgresql_up 0',
    'howdah_answer 42',
    'howdah_collector_success{collector="volume"} 1',
    'howdah_collector_success{collector="activity"} 0',
  ]);
});
