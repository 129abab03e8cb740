import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import path from 'node:path';

/** A test's own server that answers as the EKS Pod Identity Agent does. */
export class PodIdentityAgent {
  /** The status code of the responses. `body` is their content. */
  status = 200;
  body: unknown;
  /** The Authorization header of each request. */
  readonly tokens: (string | undefined)[] = [];
  private readonly server = createServer((request, response) => {
    this.tokens.push(request.headers.authorization);
    response.writeHead(request.url === '/v1/credentials' ? this.status : 404).end(JSON.stringify(this.body));
  });

  /** Returns the environment that EKS would give a pod. The token's file goes into the folder. */
  async start(
    folder: string,
    host = '127.0.0.1',
  ): Promise<Record<'AWS_CONTAINER_CREDENTIALS_FULL_URI' | 'AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE', string>> {
    await once(this.server.listen(0, host), 'listening');
    const tokenFile = path.join(folder, 'token');
    writeFileSync(tokenFile, 'first-token');
    return {
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `http://${host}:${(this.server.address() as AddressInfo).port}/v1/credentials`,
      AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: tokenFile,
    };
  }

  /** Sets the credentials that the server returns. */
  give(id: string, secret: string, token: string, Expiration = '2999-01-01T00:00:00Z'): void {
    this.body = { AccessKeyId: id, SecretAccessKey: secret, Token: token, AccountId: '123456789012', Expiration };
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }
}
