import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { run } from '../../../sandbox/process/run';
import { ensureTool } from '../../../sandbox/tools/install';

async function ensureProgram(name: string): Promise<string> {
  return path.join(await ensureTool({ name, files: [name], debian: [name] }), name);
}

/** Runs skopeo, which reads back what Howdah wrote. */
export async function skopeo(...args: string[]): Promise<string> {
  return run([await ensureProgram('skopeo'), '--insecure-policy', ...args]);
}

/** Runs Debian's docker-registry on a free port of the loopback address. */
export class RegistryServer {
  private constructor(
    readonly host: string,
    private readonly child: ChildProcess,
    private readonly folder: string,
    /** The requests that the registry has answered, such as `PUT /v2/howdah/controller/manifests/1`. */
    readonly requests: string[],
  ) {}

  static async start({ auth, tls }: { auth?: object; tls?: object } = {}): Promise<RegistryServer> {
    const folder = mkdtempSync(path.join(tmpdir(), 'howdah-registry-'));
    const config = path.join(folder, 'config.yml');
    const storage = { filesystem: { rootdirectory: path.join(folder, 'data') } };
    writeFileSync(config, JSON.stringify({ version: '0.1', storage, http: { addr: '127.0.0.1:0', tls }, auth }));
    const child = spawn(await ensureProgram('docker-registry'), ['serve', config]);
    const requests: string[] = [];
    createInterface(child.stdout).on('line', (line) => requests.push(/"(\w+ [^ ?]+)/.exec(line)?.[1] ?? line));
    const host = await new Promise<string>((resolve, reject) => {
      let log = '';
      child.stderr.on('data', (text) => {
        const address = /listening on (127\.0\.0\.1:\d+)/.exec((log += text))?.[1];
        if (address) resolve(address);
      });
      child.on('close', () => reject(new Error(`The registry ended: ${log}`)));
    });
    return new RegistryServer(host, child, folder, requests);
  }

  async stop(): Promise<void> {
    const closed = once(this.child, 'close');
    this.child.kill();
    await closed;
    rmSync(this.folder, { recursive: true });
  }
}

export const LOGIN = { username: 'builder', password: 'open:sesame' };

/** Returns the registry's settings for a password file that holds `LOGIN`. */
export function writePasswordFile(folder: string): object {
  const file = path.join(folder, 'htpasswd');
  writeFileSync(file, `${LOGIN.username}:$2b$04$yWZTfDa/zs9OCBuD5NzVgOlC1KPvUS0N/NjRR2Aw45J3gLhLZDvwO\n`);
  return { htpasswd: { realm: 'test', path: file } };
}

/** Writes a self-signed certificate for the loopback address, and returns the paths. */
export async function writeCertificate(folder: string): Promise<{ certificate: string; key: string }> {
  const certificate = path.join(folder, 'tls.crt');
  const key = path.join(folder, 'tls.key');
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  await run([
    'openssl',
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    ...subject,
    '-keyout',
    key,
    '-out',
    certificate,
  ]);
  return { certificate, key };
}

/** Builds an entry of `auths` in Docker's config file. */
export function storedLogin(password = LOGIN.password): { auth: string } {
  return { auth: Buffer.from(`${LOGIN.username}:${password}`).toString('base64') };
}
