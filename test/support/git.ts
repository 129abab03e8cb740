import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { refreshApplications } from '../../sandbox/deploy/applications';
import { commit, git, repositoryUrl } from '../../sandbox/deploy/repository';
import { sandboxUnderTest } from './sandbox';

/** The URL under which Argo CD reads the sandbox's repository. Its branch is `main`; the platform is in `dist/`. */
export function gitUrl(): string {
  return repositoryUrl(sandboxUnderTest());
}

export function readCommitted(file: string): string {
  return readFileSync(path.join(sandboxUnderTest().layout.repository, file), 'utf8');
}

/** Lets `edit` change the work tree in `folder`, commits, and returns the revision. */
function commitEdit(message: string, edit: (folder: string) => unknown): Promise<string> {
  return commit(sandboxUnderTest().layout, message, edit);
}

/** Commits files by path; `null` removes a file or folder. Returns the revision. */
export function commitFiles(message: string, files: Record<string, string | null>): Promise<string> {
  return commitEdit(message, (folder) => {
    for (const [name, content] of Object.entries(files)) {
      const file = path.join(folder, name);
      if (content === null) {
        rmSync(file, { recursive: true, force: true });
      } else {
        mkdirSync(path.dirname(file), { recursive: true });
        writeFileSync(file, content);
      }
    }
  });
}

export function revertCommit(revision: string): Promise<string> {
  return commitEdit(`Revert ${revision}`, () => git(sandboxUnderTest().layout, 'revert', '--no-commit', revision));
}

/** Tells Argo CD to check Git at once, without waiting for the sync. */
export function refreshApplication(...names: string[]): Promise<void> {
  return refreshApplications(sandboxUnderTest(), names);
}
