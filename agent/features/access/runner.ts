import type { AccessReport } from '../../../lib/api/wire/access';
import type { InstanceReport } from '../../../lib/api/wire/instance-report';
import type { Instance } from '../../postgres/instance';
import { liveServer } from '../../postgres/superuser-session';
import { Sleeper, withTimeout } from '../../runtime/cancellable';
import { sparingWarner } from '../../runtime/log';
import type { FeatureHooks } from '../../supervisor/feature';
import { AccessPass } from './reconciler';

const INTERVAL_MS = 5000;
/** A new password is published once it has reached the standbys, so for a while after a change they look often. */
const EAGER = { intervalMs: 250, forMs: 10_000 };
/** Room for the script of a large extension. */
const PASS_LIMIT_MS = 5 * 60_000;

/** Keeps roles and databases in a loop of its own, since creating one may take long. */
export class AccessKeeper implements FeatureHooks {
  private found: AccessReport | undefined;
  private readonly pass: AccessPass;
  private readonly sleeper = new Sleeper();
  private eagerUntil = 0;

  constructor(private readonly instance: Instance) {
    this.pass = new AccessPass(liveServer(instance));
  }

  report(): Partial<InstanceReport> {
    return { access: this.found };
  }

  onConfigured(): void {
    this.onRoleChange();
  }

  onRoleChange(): void {
    this.eagerUntil = performance.now() + EAGER.forMs;
    this.sleeper.wake();
  }

  async run(signal: AbortSignal): Promise<void> {
    const warn = sparingWarner(this.instance.log);
    let settled = false;
    while (
      await this.sleeper.sleep(!settled && performance.now() < this.eagerUntil ? EAGER.intervalMs : INTERVAL_MS, signal)
    ) {
      settled = await withTimeout(signal, PASS_LIMIT_MS, (limit) => this.keep(limit)).catch((error: unknown) => {
        if (this.instance.server.ready && !signal.aborted) warn('Could not keep the roles and databases', error);
        return false;
      });
    }
    this.pass.close();
  }

  /** Returns whether every login works. */
  private async keep(signal: AbortSignal): Promise<boolean> {
    const { server, volume, configuration } = this.instance;
    const { access: config, generation } = configuration.config;
    const { logins } = configuration.credentials;
    if (!server.ready || !config || !logins || (await volume.hasForeignRoles())) {
      this.pass.close();
      this.found = undefined;
      return false;
    }
    this.found = await this.pass.run({ generation, config, logins }, signal);
    return this.found.logins.length === logins.length;
  }
}
