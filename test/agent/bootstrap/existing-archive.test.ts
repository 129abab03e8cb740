import { type BootstrapSource, decideSource, type DestinationContent } from '../../../agent/bootstrap/existing-archive';

const archive = (destination: string) => ({ store: { destination }, keySecret: 'key' }) as any;
const own = archive('s3://bucket/own');

function outcome(kind: 'empty' | 'restore', onExistingArchive: 'Wait' | 'Restore', found: DestinationContent): string {
  const asked: BootstrapSource = { kind, onExistingArchive, archive: archive('s3://bucket/ancestor') };
  try {
    const source = decideSource(asked, own, found);
    return source.kind === 'restore' ? source.archive.store.destination : source.kind;
  } catch (error: any) {
    return error.reason;
  }
}

test.each([
  ['empty', 'Restore', 'nothing', 'empty'],
  ['empty', 'Wait', 'own', 'ArchiveExists'],
  ['empty', 'Restore', 'own', 's3://bucket/own'],
  ['empty', 'Restore', 'foreign', 'ForeignArchive'],
  ['restore', 'Wait', 'nothing', 's3://bucket/ancestor'],
  ['restore', 'Wait', 'own', 'ArchiveExists'],
  ['restore', 'Restore', 'own', 's3://bucket/own'],
  ['restore', 'Restore', 'foreign', 's3://bucket/ancestor'],
] as const)(
  'the bootstrap %s with onExistingArchive %s, where the destination holds %s, gives %s',
  (kind, policy, found, expected) => {
    expect(outcome(kind, policy, found)).toBe(expected);
  },
);
