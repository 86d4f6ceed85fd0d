import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { init } from '../../src/cli/init.ts';
import { readEntries } from '../../src/cli/manifest.ts';

/** Writes a file that lasts until the test ends. */
export function scratchFile(text: string, name = 'file') {
  const directory = mkdtempSync(join(tmpdir(), 'init-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}

/** Runs `init` in this process, and reads what it prints as `validate` does. */
export async function runInit(flags: object, databaseUrl = '') {
  const said = { stdout: '', stderr: '' };
  const spies = [
    vi.spyOn(process.stdout, 'write').mockImplementation((text) => {
      said.stdout += text;
      return true;
    }),
    vi.spyOn(console, 'error').mockImplementation((text) => {
      said.stderr += `${text}\n`;
    }),
  ];
  vi.stubEnv('DATABASE_URL', databaseUrl);
  try {
    await init(flags);
  } finally {
    for (const spy of spies) spy.mockRestore();
    vi.unstubAllEnvs();
  }
  const resources = (await readEntries({ file: scratchFile(said.stdout) })).map(({ resource, problems }) => {
    if (!resource) throw new Error(JSON.stringify(problems));
    return resource;
  });
  const unhonoured = [...said.stderr.matchAll(/^NOT HONOURED: (.*?): /gm)].map(([, setting]) => setting);
  return { ...said, resources, ...resources[0], unhonoured };
}

/** The least that a connector with the outbox router has. */
export const routerConfig = {
  'connector.class': 'io.debezium.connector.postgresql.PostgresConnector',
  'database.hostname': 'db.invalid',
  'database.password': 'hunter2',
  'topic.prefix': 'shop',
  'table.include.list': 'public.outbox',
  transforms: 'outbox',
  'transforms.outbox.type': 'io.debezium.transforms.outbox.EventRouter',
};

export const prefixed = (prefix: string, settings: object) =>
  Object.fromEntries(Object.entries(settings).map(([key, value]) => [prefix + key, value]));

export const initForConnector = (settings = {}, flags = {}, databaseUrl = '') =>
  runInit(
    { connector: scratchFile(JSON.stringify({ name: 'shop', config: { ...routerConfig, ...settings } })), ...flags },
    databaseUrl,
  );
