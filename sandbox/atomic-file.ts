import { chmodSync, chownSync, renameSync, writeFileSync } from 'node:fs';

export interface Owner {
  readonly uid: number;
  readonly gid: number;
}

/** Writes a file so that a reader sees either the old content or the new, never a partial write. */
export function writeAtomically(file: string, content: string | Buffer, mode = 0o644, owner?: Owner): void {
  const draft = `${file}.${process.pid}.draft`;
  writeFileSync(draft, content, { mode });
  chmodSync(draft, mode);
  if (owner) chownSync(draft, owner.uid, owner.gid);
  renameSync(draft, file);
}
