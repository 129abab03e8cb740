import { memoryTrends } from './memory';

const level = (megabytes: number) => () => megabytes;

test.each<[string, (minute: number) => number, (minute: number) => number, string[]]>([
  ['level memory', level(30), level(120), []],
  ['growth in the first third', (minute) => 10 + Math.min(minute, 20), level(120), []],
  ['one spike', (minute) => (minute === 55 ? 90 : 30), level(120), []],
  ['a heap that gains 100 kB a minute', (minute) => 30 + minute / 10, level(120), ['Live heap']],
  ['a megabyte a minute outside the heap', level(30), (minute) => 120 + minute, ['Resident memory']],
])('%s', (_name, heap, resident, growing) => {
  const samples = Array.from({ length: 60 }, (_, minute) => ({ heapMb: heap(minute), residentMb: resident(minute) }));
  expect(memoryTrends(samples).flatMap(({ name, flat }) => (flat ? [] : [name]))).toEqual(growing);
});

test('too few samples are no pass', () => {
  expect(() => memoryTrends([{ heapMb: 30, residentMb: 120 }])).toThrow('Raise --minutes');
});
