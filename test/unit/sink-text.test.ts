import fc from 'fast-check';
import { expect, test } from 'vitest';
import { cloudEventValue } from '../../src/sinks/common/header-text.ts';
import { quoted, Unfit } from '../../src/sinks/common/outcomes.ts';
import { Slots } from '../../src/sinks/common/slots.ts';
import { parseTarget } from '../../src/sinks/http/target.ts';

const seeded = { seed: 7, numRuns: 500 };
const awkward = fc.constantFrom(...'./\\%2eE?#@:;& "\r\n\0é🧾\u202e\u009b');
const text = fc.oneof(fc.string({ unit: awkward, maxLength: 6 }), fc.string({ unit: 'binary' }));

test.each(['topic', 'key'])('a %s is refused, or changes nothing in a URL but its own place', (name) => {
  const other = name === 'topic' ? 'key' : 'topic';
  const target = parseTarget(`https://hook.example/in/{${name}}/x?t={${name}}&k={${other}}`);
  const path = (value) => (name === 'topic' ? target.path(value, '1') : target.path('1', value));
  const property = fc.property(text, (topic) => {
    if (/^\.{0,2}($|;)/.test(topic)) {
      expect(() => path(topic)).toThrow(Unfit);
      return;
    }
    const url = new URL(path(topic), target.url);
    expect(url.host).toBe('hook.example');
    expect(url.pathname.split('/').map(decodeURIComponent)).toEqual(['', 'in', topic, 'x']);
    expect(Object.fromEntries(url.searchParams)).toEqual({ t: topic, k: '1' });
  });
  fc.assert(property, seeded);
});

test('a CloudEvents header value is printable ASCII, and decodes to the attribute', () => {
  const property = fc.property(text, (value) => {
    const encoded = cloudEventValue('subject', value);
    expect(encoded).toMatch(/^[!#-~]*$/);
    expect(decodeURIComponent(encoded)).toBe(value);
  });
  fc.assert(property, seeded);
  expect(cloudEventValue('source', 'https://a/b?c=d&e')).toBe('https://a/b?c=d&e');
  expect(() => cloudEventValue('subject', '\ud800')).toThrow(Unfit);
});

test('quoted text holds nothing that a terminal acts on', () => {
  fc.assert(
    fc.property(text, (value) => !/[\p{Cc}\p{Cf}]/u.test(quoted(value))),
    seeded,
  );
});

test('slots never exceed their number, and serve every caller whatever the order of release', async () => {
  const topics = fc.array(fc.constantFrom('a', 'b', 'c', 'd'), { maxLength: 40, size: 'max' });
  const property = fc.asyncProperty(
    fc.scheduler(),
    fc.integer({ min: 1, max: 9 }),
    topics,
    async (clock, size, all) => {
      const slots = new Slots(size);
      let held = 0;
      const use = async (topic: string) => {
        await slots.take(topic);
        expect(++held).toBeLessThanOrEqual(size);
        await clock.schedule(Promise.resolve());
        held--;
        slots.release(topic);
      };
      await clock.waitFor(Promise.all(all.map(use)));
    },
  );
  await fc.assert(property, { ...seeded, numRuns: 100 });
});
