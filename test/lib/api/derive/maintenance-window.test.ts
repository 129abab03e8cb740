import { getWindowState } from '../../../../lib/api/derive/maintenance-window';

// 2027-01-03 is a Sunday.
test.each<[string, string, 'opensAt' | 'closesAt', string]>([
  ['Sun:03:00-Sun:04:00', '03T02:59:59', 'opensAt', '03T03:00'],
  ['Sun:03:00-Sun:04:00', '03T03:00:00', 'closesAt', '03T04:00'],
  ['Sun:03:00-Sun:04:00', '03T03:59:59', 'closesAt', '03T04:00'],
  ['Sun:03:00-Sun:04:00', '03T04:00:00', 'opensAt', '10T03:00'],
  ['Tue:23:30-Wed:00:30', '05T23:45:00', 'closesAt', '06T00:30'],
  ['Tue:23:30-Wed:00:30', '06T00:15:00', 'closesAt', '06T00:30'],
  ['Tue:23:30-Wed:00:30', '06T23:45:00', 'opensAt', '12T23:30'],
  ['Sat:23:00-Sun:01:00', '09T22:00:00', 'opensAt', '09T23:00'],
  ['Sat:23:00-Sun:01:00', '09T23:30:00', 'closesAt', '10T01:00'],
  ['Sat:23:00-Sun:01:00', '10T00:30:00', 'closesAt', '10T01:00'],
  ['Sat:23:00-Sun:01:00', '10T01:00:00', 'opensAt', '16T23:00'],
  ['Mon:04:00-Mon:03:00', '04T03:30:00', 'opensAt', '04T04:00'],
  ['Mon:04:00-Mon:03:00', '07T03:30:00', 'closesAt', '11T03:00'],
])('the window %s, at %s, %s %s', (window, now, edge, at) => {
  const time = (text: string): Date => new Date(`2027-01-${text}Z`);
  expect(getWindowState(window, time(now))).toEqual({ open: edge === 'closesAt', [edge]: time(at) });
});

test.each([undefined, 'Sun:03:00-Sun:03:00'])('the window %s is always open', (window) => {
  expect(getWindowState(window, new Date(0))).toEqual({ open: true });
});
