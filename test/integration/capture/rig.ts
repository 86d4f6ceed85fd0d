import pg from 'pg';
import { onTestFinished } from 'vitest';
import { loadConfig } from '../../../src/cli/config.ts';
import { loadDriver } from '../../../src/stores/index.ts';
import { createOutbox, uniqueName } from '../../support/outbox.ts';

/** The usual table of these tests. It needs no mapping but its name. */
export const plainTable = 'CREATE TABLE app (id serial, aggregate_id text, event_type text, payload text)';

/** A resource that captures a table of `db`, by default `app`. Nothing is migrated yet. */
export async function capturing(db, capture = {}, { name = 'orders', ...spec } = {}) {
  const database = { schema: 'relay', table: name, ...spec.database };
  const outbox = await createOutbox({ ...spec, database }, { database: db, migrate: false });
  const remap = (changed, more = {}, metadata = { name }) =>
    outbox.configure({ capture: changed && { table: 'app', ...changed }, ...more }, metadata);
  await remap(capture);

  async function migrator(installation?: string) {
    const config = await loadConfig({ file: outbox.file, secretsDir: outbox.directory, installation });
    return (await loadDriver({ ...config, databaseUrl: undefined })).createMigrator();
  }

  return {
    ...outbox,
    remap,
    migrator,
    /** Resolves to what the migration said. */
    async migrate(installation?: string) {
      const said: string[] = [];
      await (await migrator(installation)).migrate({ onProgress: (message) => said.push(message) });
      return said.join('\n');
    },
    copies: (columns = '*') => db.query(`SELECT ${columns} FROM ${outbox.table} ORDER BY relay_seq`),
    /** One column of the copies, in their order. */
    column: async (sql: string) =>
      (await db.query(`SELECT ${sql} AS value FROM ${outbox.table} ORDER BY relay_seq`)).map(({ value }) => value),
  };
}

export async function captured(db, ddl: string, capture = {}, spec = {}) {
  await db.query(ddl);
  const outbox = await capturing(db, capture, spec);
  await outbox.migrate();
  return outbox;
}

/** A role with no rights, and a way to open sessions that act as it. */
export async function createRole(db) {
  const name = uniqueName('role');
  await db.query(`CREATE ROLE ${name} LOGIN PASSWORD 'secret'`);
  const url = Object.assign(new URL(db.url), { username: name, password: 'secret' }).href;
  const clients: pg.Client[] = [];
  onTestFinished(async () => {
    await Promise.all(clients.map((client) => client.end()));
    await db.query(`DROP OWNED BY ${name} CASCADE; DROP ROLE ${name}`);
  });
  return {
    name,
    url,
    async connect() {
      const client = new pg.Client(url).on('error', () => {});
      clients.push(client);
      await client.connect();
      return client;
    },
  };
}
