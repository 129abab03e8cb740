import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

export const DATABASE = `apiVersion: database.company.com/v1
kind: PostgreSQLCluster
metadata:
  name: db
  namespace: billing
spec:
  instances: 3
  version: "16"
  storage:
    size: 10Gi
`;

/** This date lies after the end of life of PostgreSQL 14, and before that of PostgreSQL 15. */
export const now = new Date('2027-01-01');

/** Runs each test in its own empty folder, and returns a function that writes files there. */
export function useScratchFolder(): (files: Record<string, string>) => void {
  // These tests wait for the disk and for Git, which a busy machine makes slow.
  jest.setTimeout(60_000);
  const home = process.cwd();
  let folder: string;
  beforeEach(() => {
    folder = fs.mkdtempSync(path.join(os.tmpdir(), 'howdah-files-'));
    process.chdir(folder);
  });
  afterEach(() => {
    process.chdir(home);
    fs.rmSync(folder, { recursive: true });
  });
  return (files) => {
    for (const [name, content] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
      fs.writeFileSync(path.join(folder, name), content);
    }
  };
}
