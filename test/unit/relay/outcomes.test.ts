import { expect, test } from 'vitest';
import { failureOf } from '../../../src/relay/outcomes.ts';

const retry = { maxAttempts: 3, baseDelay: 30_000, maxDelay: 900_000 };
const error500 = { kind: 'AMBIGUOUS', cause: '500', outage: false };
const refusal = { kind: 'REJECTED_AFTER_BROKER', cause: 'no' };
const away = { kind: 'UNAVAILABLE', cause: 'away' };
const failure = (outcome, fault, { attempts = 0, failingForMs = 1e9, random = 0, ...limits } = {}) =>
  failureOf({ eventId: 'e', attempts }, outcome, { fault, failingForMs }, { ...retry, ...limits }, random);

test.each([
  ['a first failure', error500, 'event', {}, ['FAILED', true, 30_000]],
  ['a second, with jitter', error500, 'event', { attempts: 1, random: 0.5 }, ['FAILED', true, 75_000]],
  ['a late one', error500, 'event', { attempts: 2000, maxAttempts: 3000 }, ['FAILED', true, 900_000]],
  ['the last', error500, 'event', { attempts: 2 }, ['DEAD', true, 0]],
  ['the last, if the fault may not be its own', error500, 'unknown', { attempts: 2 }, ['FAILED', false, 7500]],
  ['a rejection', refusal, 'event', {}, ['DEAD', true, 0]],
  ['a rejection of everything', refusal, 'destination', {}, ['FAILED', false, 7500]],
  ['a blip', away, 'destination', { failingForMs: 0 }, ['FAILED', false, 500]],
  ['a long absence', away, 'destination', { attempts: 2, random: 1 }, ['FAILED', false, 15_000]],
  ['Retry-After', { ...away, retryAfterMs: 120_000 }, 'destination', {}, ['FAILED', false, 120_000]],
  ['an absurd Retry-After', { ...away, retryAfterMs: 1e15 }, 'destination', {}, ['FAILED', false, 900_000]],
])('%s', (_, outcome, fault, state, expected) => {
  const { status, usesAttempt, delayMs } = failure(outcome, fault, state);
  expect([status, usesAttempt, delayMs]).toEqual(expected);
});

test('a cause says whose fault it is, and is made fit to store and to show', () => {
  expect(failure({ ...refusal, cause: 'a\u0000\u001b\nb' }, 'destination').cause).toBe(
    'UNAVAILABLE: a\uFFFD\uFFFD\uFFFDb',
  );
  expect(failure(refusal, 'event').cause).toBe('REJECTED_AFTER_BROKER: no');
});
