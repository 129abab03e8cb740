import { ApiError, ConnectionError, isAlreadyExists, isConflict, isPermanent, isTransient } from '../../kube/errors';

const refusal = (code: number, reason?: string) => new ApiError('GET /x', { code, reason });

test.each<[string, unknown, 'transient' | 'permanent' | 'neither']>([
  ['no answer', new ConnectionError('x', true), 'transient'],
  ['401', refusal(401), 'transient'],
  ['409', refusal(409), 'transient'],
  ['429', refusal(429), 'transient'],
  ['500', refusal(500), 'transient'],
  ['504', refusal(504), 'transient'],
  ['400', refusal(400), 'permanent'],
  ['413', refusal(413), 'permanent'],
  ['422', refusal(422), 'permanent'],
  ['403, as from a full quota', refusal(403), 'neither'],
  ['404, as from a namespace that is yet to come', refusal(404), 'neither'],
  ['a bug', new TypeError('x'), 'neither'],
])('classifies %s', (_name, error, sort) => {
  expect([isTransient(error), isPermanent(error)]).toEqual([sort === 'transient', sort === 'permanent']);
});

test('the two meanings of 409 are told apart', () => {
  const errors = [refusal(409, 'Conflict'), refusal(409, 'AlreadyExists')];
  expect(errors.map(isConflict)).toEqual([true, false]);
  expect(errors.map(isAlreadyExists)).toEqual([false, true]);
});

test('an error with no message names the request, and passes on how long to wait', () => {
  const error = new ApiError('GET /x', { code: 429, details: { retryAfterSeconds: 2 } });
  expect(error).toMatchObject({ message: 'GET /x was answered with HTTP 429', retryAfterMs: 2000 });
});
