import { buildBinding } from '../../../controller/tenant/access';

const apiGroup = 'rbac.authorization.k8s.io';

test.each([
  [{ group: 'team' }, { kind: 'Group', apiGroup, name: 'team' }],
  [{ user: 'oidc:a/b' }, { kind: 'User', apiGroup, name: 'oidc:a/b' }],
  [{ serviceAccount: 'deployer' }, { kind: 'ServiceAccount', namespace: 'billing', name: 'deployer' }],
  [{ serviceAccount: 'ci/deployer' }, { kind: 'ServiceAccount', namespace: 'ci', name: 'deployer' }],
])('%j is bound once, and only to its role', (who, subject) => {
  const access = [
    { role: 'edit' as const, ...who },
    { role: 'edit' as const, ...who },
  ];
  expect(buildBinding('billing', 'edit', access)).toMatchObject({ roleRef: { name: 'edit' }, subjects: [subject] });
  expect(buildBinding('billing', 'admin', access)).toBeUndefined();
});
