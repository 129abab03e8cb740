import type { Cluster } from '../../../lib/api/v1/cluster/kind';
import type { Declared } from '../../../lib/checks';
import { findParametersWithoutEffect } from '../../../lib/checks/parameters';

const ADVISED = { indexAdvisor: { mode: 'Recommend' } };

test.each<[object, object, string[]]>([
  [{ Track_Activities: 'F', track_counts: 0 }, {}, ['track_activities', 'track_counts']],
  [{ track_activities: 'on', log_min_messages: 'debug1', pre_auth_delay: '0s', db_user_namespace: 'off' }, {}, []],
  [{ log_min_messages: 'ERROR', pre_auth_delay: '5s' }, {}, ['log_min_messages', 'pre_auth_delay']],
  [{ compute_query_id: 'off' }, {}, []],
  [{ compute_query_id: 'off' }, ADVISED, ['compute_query_id']],
])('of the parameters %j, with %j, a warning names %j', (parameters, more, names) => {
  const database = { manifest: { spec: { parameters, ...more } } } as Declared<Cluster>;
  expect(findParametersWithoutEffect([database])).toMatchObject(
    names.map((name) => ({ severity: 'warning', field: `spec.parameters.${name}` })),
  );
});
