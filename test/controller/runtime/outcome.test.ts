import {
  again,
  combineOutcomes,
  done,
  errorToOutcome,
  explainError,
  ReconcileError,
  retry,
  terminal,
} from '../../../controller/runtime/outcome';
import { ApiError, ConnectionError } from '../../../kube/errors';

test.each([
  [new ApiError('x', { code: 422, reason: 'Invalid' }), 'terminal', 'Invalid'],
  [new ApiError('x', { code: 403, reason: 'Forbidden' }), 'retry', 'Forbidden'],
  [new ApiError('x', { code: 502 }), 'retry', 'ApiError'],
  [new ConnectionError('x', true), 'retry', 'ApiUnreachable'],
  [new ReconcileError('DiskFull', 'x'), 'retry', 'DiskFull'],
  [new ReconcileError('Reserved', 'x', { terminal: true }), 'terminal', 'Reserved'],
  [new TypeError('x'), 'retry', 'InternalError'],
])('%s is %s, with the reason %s', (error, kind, reason) => {
  expect([errorToOutcome(error).kind, explainError(error).reason]).toEqual([kind, reason]);
});

test.each([
  [[], done()],
  [[done(), terminal('x')], terminal('x')],
  [[terminal('x'), again(5)], again(5)],
  [[again(9), again(5), again(7)], again(5)],
  [[again(5), retry('x'), terminal('y')], retry('x')],
])('the outcomes %j combine to %j', (outcomes, expected) => {
  expect(combineOutcomes(outcomes)).toEqual(expected);
});
