import { readFileSync } from 'node:fs';
import path from 'node:path';
import { z } from 'zod';
import {
  decodeMessage,
  encodeMessage,
  type Message,
  messageSchema,
} from '../../../../agent/failover/protocol/messages';
import { isLaterVersion } from '../../../../kube/objects';
import { leaseContentSchema } from '../../../../lib/api/wire/record';

const LONG = '1758568538175839001';
const sample = path.join(__dirname, '../../../formats/samples/message-promise.json');
const earlier = messageSchema.parse(JSON.parse(readFileSync(sample, 'utf8')));

function sentAt(version: string): unknown {
  const message: Message = { ...earlier, stored: { ...decodeMessage(earlier).stored, version } };
  return JSON.parse(JSON.stringify(encodeMessage(message)));
}

test('a resource version of 19 digits reaches a peer exactly', () => {
  expect(decodeMessage(messageSchema.parse(sentAt(LONG))).stored.version).toBe(LONG);
});

test('messages can be exchanged with an older agent that knows resource versions only as numbers', () => {
  expect(decodeMessage(earlier).stored.version).toBe('4711');
  const earlierSchema = z.object({
    stored: z.object({ uid: z.string(), version: z.number(), content: leaseContentSchema }),
  });
  expect(earlierSchema.parse(sentAt('4711')).stored).toEqual(earlier.stored);
});

test('a resource version that its sender has rounded up is not mistaken for a later one', () => {
  const rounded = Number('1758568538175839200');
  expect(BigInt(rounded)).toBeGreaterThan(1758568538175839200n);
  const { version } = decodeMessage({ ...earlier, stored: { ...earlier.stored, version: rounded } }).stored;
  expect(isLaterVersion(version, '1758568538175839200')).toBe(false);
  expect(isLaterVersion('1758568538175839200', version)).toBe(true);
});

test.each([
  ['1758568538175839002', LONG, true],
  [LONG, '1758568538175839002', false],
  [LONG, LONG, false],
  ['10', '9', true],
  ['9', '10', false],
  ['abc', '9', false],
  ['9', '', false],
  [undefined, '9', false],
])('the resource version %s is later than %s: %s', (version, than, later) => {
  expect(isLaterVersion(version, than)).toBe(later);
});
