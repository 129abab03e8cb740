import { pause } from '../../../kube/retry';
import type { AccessReport } from '../../../lib/api/wire/access';
import type { Instance } from '../../postgres/instance';
import { liveServer } from '../../postgres/superuser-session';
import { sparingWarner } from '../../runtime/log';
import { AccessPass } from './pass';

const INTERVAL_MS = 5000;
/** A new password is published once it has reached the standbys, so for a while after a change they look often. */
const EAGER = { intervalMs: 250, forMs: 10_000 };
/** Room for the script of a large extension. */
const PASS_LIMIT_MS = 5 * 60_000;

/** Keeps roles and databases in a loop of its own, since creating one may take long. */
export class AccessKeeper {
  report: AccessReport | undefined;
  private readonly pass: AccessPass;
  private wake = new AbortController();
  private eagerUntil = 0;

  constructor(
    private readonly instance: Instance,
    private readonly onReport: () => void,
  ) {
    this.pass = new AccessPass(liveServer(instance));
    void this.loop();
  }

  soon(): void {
    this.eagerUntil = performance.now() + EAGER.forMs;
    this.wake.abort();
  }

  private async loop(): Promise<never> {
    const warn = sparingWarner(this.instance.log);
    for (let settled = false; ;) {
      const waitMs = !settled && performance.now() < this.eagerUntil ? EAGER.intervalMs : INTERVAL_MS;
      await pause(waitMs, this.wake.signal);
      this.wake = new AbortController();
      settled = await this.keep().catch((error: unknown) => {
        if (this.instance.server.ready) warn('Could not keep the roles and databases', error);
        return false;
      });
      this.onReport();
    }
  }

  /** Returns whether every login works. */
  private async keep(): Promise<boolean> {
    const { server, volume, configuration } = this.instance;
    const { access: config, generation } = configuration.config;
    const { logins } = configuration.credentials;
    if (!server.ready || !config || !logins || (await volume.hasForeignRoles())) {
      this.pass.close();
      this.report = undefined;
      return false;
    }
    this.report = await this.pass.run({ generation, config, logins }, AbortSignal.timeout(PASS_LIMIT_MS));
    return this.report.logins.length === logins.length;
  }
}
