import { Command } from 'commander';
import { parseFlags } from '../../../controller/runtime/flags';

const parse = (...argv: string[]) =>
  parseFlags({ name: 'x', version: '1' }, argv, new Command().exitOverride().configureOutput({ writeErr: () => {} }));

test('the flags have their defaults when none is given', () => {
  expect(parse()).toEqual({
    metricsAddress: { port: 8080 },
    probeAddress: { port: 8081 },
    leaderElect: false,
    electionTimes: {},
    logLevel: 'info',
  });
});

test.each([
  ['--leader-elect', { leaderElect: true }],
  ['--leader-elect=true', { leaderElect: true }],
  ['--leader-elect=false', { leaderElect: false }],
  ['--leader-elect-lease-duration=2m', { electionTimes: { leaseDurationMs: 120_000 } }],
  ['--leader-elect-renew-deadline=12s', { electionTimes: { renewDeadlineMs: 12_000 } }],
  ['--leader-elect-retry-period=500ms', { electionTimes: { retryPeriodMs: 500 } }],
  ['--metrics-bind-address=0', { metricsAddress: undefined }],
  ['--metrics-bind-address=10.0.0.1:90', { metricsAddress: { host: '10.0.0.1', port: 90 } }],
  ['--health-probe-bind-address=[fd00::1]:90', { probeAddress: { host: 'fd00::1', port: 90 } }],
  ['--health-probe-bind-address=fd00::1:90', { probeAddress: { host: 'fd00::1', port: 90 } }],
])('%s is parsed', (flag, expected) => {
  expect(parse(flag)).toMatchObject(expected);
});

test.each([
  ['--metrics-bind-address=8080', /--metrics-bind-address.*Use HOST:PORT, :PORT, or 0/],
  ['--health-probe-bind-address=:70000', /--health-probe-bind-address.*Use HOST:PORT/],
  ['--leader-elect=yes', /--leader-elect.*Use true or false/],
  ['--leader-elect-lease-duration=15', /--leader-elect-lease-duration.*Write it like/],
  ['--leader-elect-retry-period=0s', /--leader-elect-retry-period.*Write it like/],
  ['--leader-elect-renew-deadline=15s', /--leader-elect-renew-deadline must be shorter than the lease duration of 15s/],
  ['--leader-elect-retry-period=6s', /--leader-elect-retry-period must be at most half of the renew deadline of 10s/],
  ['--log-level=loud', /debug, info, warn, error/],
  ['--leader-elct', /Did you mean --leader-elect/],
])('%s is refused', (flag, message) => {
  expect(() => parse(flag)).toThrow(message);
});

test('only a program that converts takes an address for its webhook', () => {
  const converting = (...argv: string[]) => parseFlags({ name: 'x', version: '1', converts: true }, argv);
  expect(converting().webhookAddress).toBeUndefined();
  expect(converting('--webhook-bind-address=:9443').webhookAddress).toEqual({ port: 9443 });
  expect(() => parse('--webhook-bind-address=:9443')).toThrow('unknown option');
});
