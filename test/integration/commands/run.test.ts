import { expect, test } from 'vitest';
import { outboxWithHook } from './outbox.ts';

const namesEachModule = `
  import { registerHooks } from 'node:module';
  registerHooks({ load: (url, context, next) => (console.error('loaded', url), next(url, context)) });`;

test('a relay loads the store, and nothing that only the other commands need', async () => {
  const outbox = await outboxWithHook();
  const NODE_OPTIONS = `--import=data:text/javascript,${encodeURIComponent(namesEachModule)}`;
  const relay = await outbox.start({ env: { NODE_OPTIONS } });
  await outbox.reaches(await outbox.insert(), 'PUBLISHED');
  await relay.stop();
  const loaded = [...relay.output().matchAll(/^loaded .*?\/((?:src|node_modules)\/.*)$/gm)].map(([, path]) => path);
  expect(loaded).toContain('src/stores/postgres/store/index.ts');
  expect(loaded.filter((path) => /^src\/(.*\/)?(admin|doctor|migrate|embedded)\b|pglite/.test(path))).toEqual([]);
});
