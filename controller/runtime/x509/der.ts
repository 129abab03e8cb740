// As much of DER (X.690) as it takes to write a certificate, and to take apart one that OpenSSL has accepted.

export const TAG = {
  boolean: 0x01,
  integer: 0x02,
  bitString: 0x03,
  octetString: 0x04,
  objectId: 0x06,
  utf8String: 0x0c,
  utcTime: 0x17,
  generalizedTime: 0x18,
  sequence: 0x30,
  set: 0x31,
  /** Plus the field's number. */
  implicit: 0x80,
  /** Plus the field's number. */
  explicit: 0xa0,
} as const;

const LONG_FORM = 0x80;

export function element(tag: number, ...parts: readonly Buffer[]): Buffer {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const bytes = digits(length, 256);
  const head = length < LONG_FORM ? [tag, length] : [tag, LONG_FORM + bytes.length, ...bytes];
  return Buffer.concat([Buffer.from(head), ...parts]);
}

export function sequence(...members: readonly Buffer[]): Buffer {
  return element(TAG.sequence, ...members);
}

export function objectId(dotted: string): Buffer {
  const [first = 0, second = 0, ...rest] = dotted.split('.').map(Number);
  const bytes = [first * 40 + second, ...rest].flatMap((arc) =>
    digits(arc, 128).map((digit, index, all) => (index < all.length - 1 ? digit + 128 : digit)),
  );
  return element(TAG.objectId, Buffer.from(bytes));
}

/** RFC 5280 asks for two digits of the year up to 2049, and four after that. */
export function time(date: Date): Buffer {
  const text = date.toISOString().replace(/[-:T]|\.\d+/g, '');
  return date.getUTCFullYear() < 2050
    ? element(TAG.utcTime, Buffer.from(text.slice(2)))
    : element(TAG.generalizedTime, Buffer.from(text));
}

/** The members of a sequence, each with its tag and length. */
export function membersOf(encoded: Buffer): Buffer[] {
  const members: Buffer[] = [];
  for (let rest = contentOf(encoded); rest.length > 0;) {
    const { end } = extentOf(rest);
    members.push(rest.subarray(0, end));
    rest = rest.subarray(end);
  }
  return members;
}

export function contentOf(encoded: Buffer): Buffer {
  const { start, end } = extentOf(encoded);
  return encoded.subarray(start, end);
}

function extentOf(encoded: Buffer): { start: number; end: number } {
  const first = encoded.readUInt8(1);
  if (first < LONG_FORM) return { start: 2, end: 2 + first };
  const start = 2 + first - LONG_FORM;
  return { start, end: start + encoded.readUIntBE(2, first - LONG_FORM) };
}

function digits(value: number, base: number): number[] {
  return value < base ? [value] : [...digits(Math.floor(value / base), base), value % base];
}
