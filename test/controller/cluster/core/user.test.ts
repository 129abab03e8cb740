import {
  assignedPodUser,
  GROUP_RANGE_ANNOTATION,
  USER_RANGE_ANNOTATION,
} from '../../../../lib/api/derive/postgresql-image';
import { buildStatefulSet, planCluster } from '../decisions';
import { type Changes, observed, pod, settings } from '../fixtures';

test.each([
  ['1000650000/10000', '1000660000/10000', { uid: 1000650000, gid: 1000660000 }],
  ['1000650000-1000659999', undefined, { uid: 1000650000, gid: 1000650000 }],
  ['5000/10', '7000/10,9000/10', { uid: 5000, gid: 7000 }],
  ['5000/10', '0/10', { uid: 5000, gid: 5000 }],
  ['0/10000', '7000/10', undefined],
  ['99999999999/1', undefined, undefined],
  ['any', undefined, undefined],
  [undefined, '7000/10', undefined],
])('the user range %s and the group range %s give %j', (users, groups, expected) => {
  const annotations = { [USER_RANGE_ANNOTATION]: users, [GROUP_RANGE_ANNOTATION]: groups };
  expect(assignedPodUser(annotations as Record<string, string>)).toEqual(expected);
});

const assignedUser = { uid: 5000, gid: 7000 };

test.each<[string, Changes, number, number]>([
  ['in an ordinary namespace', { statefulSet: undefined }, 999, 999],
  ['in a namespace with a range', { statefulSet: undefined, assignedUser }, 5000, 7000],
  ['whose pods were refused before its namespace got a range', { assignedUser, status: {} }, 5000, 7000],
  ['that has run as another user', { assignedUser, status: { version: '16.4' } }, 999, 999],
  [
    'that has run, while its StatefulSet is made anew',
    {
      assignedUser,
      status: { version: '16.4' },
      statefulSet: undefined,
      pods: [{ ...pod(0), spec: { containers: [], securityContext: { runAsUser: 26, fsGroup: 27 } } }],
    },
    26,
    27,
  ],
])('the user and group IDs of a database %s', (_, changes, uid, gid) => {
  const plan = planCluster(observed(changes), settings);
  expect(buildStatefulSet(plan, settings).spec?.template.spec?.securityContext).toMatchObject({
    runAsUser: uid,
    runAsGroup: gid,
    fsGroup: gid,
  });
});
