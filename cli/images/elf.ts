const PT_LOAD = 1;
const PT_DYNAMIC = 2;
const DT_NEEDED = 1;
const DT_STRTAB = 5;

/** Lists the shared libraries that a 64-bit, little-endian ELF file names as DT_NEEDED. */
export function listNeededLibraries(content: Uint8Array): string[] {
  const elf = Buffer.from(content.buffer, content.byteOffset, content.byteLength);
  if (elf.toString('latin1', 0, 6) !== '\x7fELF\x02\x01') throw new Error('This is not a 64-bit ELF file.');
  const word = (offset: number): number => Number(elf.readBigUInt64LE(offset));

  const segments = Array.from({ length: elf.readUInt16LE(56) }, (_, index) => {
    const at = word(32) + index * elf.readUInt16LE(54);
    return { type: elf.readUInt32LE(at), offset: word(at + 8), address: word(at + 16), size: word(at + 32) };
  });
  const dynamic = segments.find(({ type }) => type === PT_DYNAMIC);
  if (!dynamic) return [];
  const tags = Array.from({ length: dynamic.size / 16 }, (_, index) => {
    const at = dynamic.offset + index * 16;
    return { tag: word(at), value: word(at + 8) };
  });

  // DT_STRTAB gives the string table's address in memory, which a loaded segment maps to an offset in the file.
  const table = tags.find(({ tag }) => tag === DT_STRTAB)?.value ?? -1;
  const holder = segments.find(
    ({ type, address, size }) => type === PT_LOAD && address <= table && table < address + size,
  );
  if (!holder) throw new Error('This ELF file has no table of names.');
  return tags
    .filter(({ tag }) => tag === DT_NEEDED)
    .map(({ value }) => table - holder.address + holder.offset + value)
    .map((start) => elf.toString('utf8', start, elf.indexOf(0, start)));
}
