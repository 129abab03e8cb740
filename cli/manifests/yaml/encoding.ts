import { LIMITS, TOO_LARGE, UnreadableFileError } from './limits';

/**
 * Decodes a file as kubectl does: as UTF-8, or as UTF-16 after a byte order mark. Every line ending becomes a line
 * feed.
 */
export function decodeText(bytes: Buffer): string {
  if (bytes.length > LIMITS.bytes) throw new UnreadableFileError(TOO_LARGE);
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  const text = new TextDecoder(encoding).decode(bytes);
  if (text.includes('\0')) {
    throw new UnreadableFileError('The file is binary, UTF-32, or UTF-16 with no byte order mark. Save it as UTF-8.');
  }
  // Concatenated files may have a byte order mark at the start of each document.
  return text.replace(/\r\n?/g, '\n').replace(/^\uFEFF+/gm, '');
}

/** Refuses the characters that Kubernetes' parser refuses anywhere, even in a comment. */
export function refuseControlCharacters(text: string): void {
  const found = /[^\P{Cc}\t\n\x85]|[\uFFFE\uFFFF]/u.exec(text);
  if (!found) return;
  throw new UnreadableFileError(
    `Kubernetes refuses the control character ${formatCodePoint(found[0])}. Remove it.`,
    found.index,
  );
}

/** Formats a character's code, such as U+001B. */
export function formatCodePoint(character: string): string {
  return `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`;
}
