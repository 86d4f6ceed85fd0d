import fc from 'fast-check';
import { expect, test } from 'vitest';
import { identityOf } from '../../src/spec/identity.ts';
import { checkResource } from '../../src/spec/parse.ts';
import { compilePattern, compileTemplate } from '../../src/spec/template.ts';
import { unreachableRules } from '../../src/spec/unreachable-rules.ts';
import { manifest } from '../support/manifest-cases.ts';

const seeded = { seed: 1, numRuns: 2000 };
const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });

test('a template is its parts in turn, whatever the values look like', () => {
  const literal = fc.constantFrom('a', '.', 'é', '$&', 'eventType', 'aggregateId');
  const parts = fc.array(fc.oneof(literal, fc.constantFrom('{eventType}', '{aggregateId}')), { minLength: 1 });
  const value = textOf('x', '$&', '$1', '{eventType}', '{aggregateId}', '}', '\n');
  fc.assert(
    fc.property(parts, value, value, (template, eventType, aggregateId) => {
      const filled = { '{eventType}': eventType, '{aggregateId}': aggregateId };
      const expected = template.map((part) => filled[part] ?? part).join('');
      expect(checkResource(manifest({ 'spec.routing.legacy.key': template.join('') })).problems).toEqual([]);
      expect(compileTemplate(template.join(''))({ eventType, aggregateId })).toBe(expected);
    }),
    seeded,
  );
});

test('a template is accepted only if filling it leaves no brace', () => {
  fc.assert(
    fc.property(textOf('{', '}', 'eventType', '{eventType}', 'topic', 'a').filter(Boolean), (key) => {
      const accepted = checkResource(manifest({ 'spec.routing.legacy.key': key })).problems.length === 0;
      expect(accepted).toBe(!/[{}]/.test(compileTemplate(key)({ eventType: 'x', aggregateId: 'y' })));
    }),
    seeded,
  );
});

test.each([
  ['order.*', 'order.item.added', true],
  ['order.*', 'order', false],
  ['order.*', 'orderXplaced', false],
  ['*.placed', 'order.placed.v2', false],
  ['ab*ba', 'aba', false],
  ['order', 'Order', false],
  ['*', '', true],
])('pattern %s against %j is %s', (glob, eventType, matches) => expect(compilePattern(glob)(eventType)).toBe(matches));

test('a pattern matches what the regular expression of it matches', () => {
  fc.assert(
    fc.property(textOf('a', 'b', '.', '*', '*'), textOf('a', 'b', '.', '\n'), (glob, eventType) => {
      const model = new RegExp(`^${glob.replaceAll('.', '\\.').replaceAll('*', '.*')}$`, 's');
      expect(compilePattern(glob)(eventType)).toBe(model.test(eventType));
    }),
    { ...seeded, numRuns: 20_000 },
  );
});

test('a rule is named exactly if no event type reaches it', () => {
  // Long enough for any of the patterns, and with a letter that none of them has.
  const types = [''];
  for (const type of types) if (type.length < 4) types.push(...['a', 'b', 'z'].map((letter) => type + letter));
  const pattern = fc.string({ unit: fc.constantFrom('a', 'b', '*'), minLength: 1, maxLength: 4 });
  const property = fc.property(fc.array(pattern, { maxLength: 4 }), (patterns) => {
    const reached = new Set(types.map((type) => patterns.findIndex((each) => compilePattern(each)(type))));
    const rules = patterns.map((eventType) => ({ eventType }));
    expect(unreachableRules({ routing: { legacy: { rules } } }).map(({ path }) => path)).toEqual(
      patterns.flatMap((_, index) => (reached.has(index) ? [] : `spec.routing.legacy.rules[${index}]`)),
    );
  });
  fc.assert(property, { ...seeded, numRuns: 500 });
});

test("a stream's hash is the stored one, with the former defaults written in or left out", () => {
  const sinks = [{ name: 'events', kafka: { brokers: ['kafka:9092'] } }];
  const streamOf = (legacy) =>
    identityOf(checkResource(manifest({ 'spec.sinks': sinks, 'spec.routing': { legacy } })).resource).stream;
  for (const legacy of [{}, { topic: '{eventType}', key: '{aggregateId}' }])
    expect(streamOf(legacy)).toBe('fc4e3c9941ea42d5');
  expect(streamOf({ topic: 'orders' })).not.toBe('fc4e3c9941ea42d5');
});
