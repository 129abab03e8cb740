import type { V1Deployment } from '@kubernetes/client-node';
import { Testing } from 'cdk8s';
import { Command } from 'commander';
import { parseFlags } from '../../../controller/runtime/flags';
import { Platform, type PlatformProps } from '../../../lib';

function platformWith(leaderElection: PlatformProps['leaderElection']): Platform {
  return new Platform(Testing.app(), 'platform', { clusterName: 'a', registry: 'example.com/howdah', leaderElection });
}

function readElectionFlags(platform: Platform): string[] {
  const deployment = (platform.toJson() as V1Deployment[]).find(({ kind }) => kind === 'Deployment');
  return deployment!.spec!.template.spec!.containers[0].args!.filter((flag) => flag.startsWith('--leader-elect-'));
}

test.each([
  [undefined, {}],
  [{ leaseDuration: '2m' }, { leaseDurationMs: 120_000 }],
  [
    { leaseDuration: '60s', renewDeadline: '59s', retryPeriod: '29500ms' },
    { leaseDurationMs: 60_000, renewDeadlineMs: 59_000, retryPeriodMs: 29_500 },
  ],
  [{ retryPeriod: '5s' }, { retryPeriodMs: 5000 }],
])('the controller reads the flags that Platform writes for %j', (given, electionTimes) => {
  const platform = platformWith(given);
  expect(platform.node.validate()).toEqual([]);
  const flags = parseFlags({ name: 'x', version: '1' }, readElectionFlags(platform), new Command().exitOverride());
  expect(flags.electionTimes).toEqual(electionTimes);
});

test.each([
  [{ renewDeadline: '15s' }, /leaderElection.renewDeadline.*must be shorter than the leaseDuration of 15s/s],
  [{ leaseDuration: '30s', retryPeriod: '11s' }, /leaderElection.retryPeriod.*half of the renewDeadline of 20s/s],
  [{ leaseDuration: '60' }, /leaderElection.leaseDuration.*must be a whole number of ms, s or m/s],
])('%j is refused at synth', (given, message) => {
  expect(platformWith(given).node.validate()).toEqual([expect.stringMatching(message)]);
});
