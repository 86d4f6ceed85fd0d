import { execFileSync } from 'node:child_process';
import { diagnose } from '../../../src/admin/doctor.ts';
import { readManifest } from '../../../src/cli/manifest.ts';
import { toolFolder } from '../tools.ts';

export const migratorOf = async (outbox, databaseUrl?: string) =>
  (await outbox.driver({ databaseUrl })).createMigrator();

/** Pastes SQL into the `mysql` client, which stops at the first error. */
export function paste(url: string, input: string, bin = toolFolder('mysql')) {
  const { hostname, port, username, password, pathname } = new URL(url);
  const flags = ['--no-defaults', `-h${hostname}`, `-P${port}`, `-u${username}`, pathname.slice(1)];
  execFileSync(`${bin}/mysql`, flags, { input, env: { MYSQL_PWD: password }, stdio: 'pipe' });
}

/** Every table and trigger of the database, as the server prints them. */
export async function shapeOf({ query }, database?: string) {
  const here = database ? `'${database}'` : 'DATABASE()';
  const shape = [];
  for (const { name } of await query(
    `SELECT table_name AS name FROM information_schema.tables WHERE table_schema = ${here} ORDER BY 1`,
  )) {
    const [table] = await query(`SHOW CREATE TABLE ${database ? `${database}.` : ''}\`${name.replaceAll('`', '``')}\``);
    shape.push(table['Create Table']?.replace(/ AUTO_INCREMENT=\d+/, ''));
  }
  const triggers = await query(
    `SELECT trigger_name AS name, action_statement AS body FROM information_schema.triggers WHERE trigger_schema = ${here} ORDER BY 1`,
  );
  return [...shape, ...triggers.map(({ name, body }) => `${name} ${body.replaceAll('"', "'")}`)];
}

/** What `doctor` finds in the database, by check. `during` runs once it has begun to watch the table. */
export async function examine(outbox, { url = undefined, during = async () => {}, ...request } = {}) {
  const { findings } = await diagnose(await outbox.driver({ databaseUrl: url }), {
    resource: await readManifest({ file: outbox.file }),
    observeMs: 1,
    snapshotAgeMs: 600_000,
    router: () => ({ sink: 'events', topic: 'orders' }),
    createSink: async () => ({ probe: async () => {}, checkTopic: async () => undefined, close: async () => {} }),
    onFinding: ({ check }) => (check === 'delivery' ? during() : undefined),
    ...request,
  });
  return Object.groupBy(findings, ({ check }) => check);
}
