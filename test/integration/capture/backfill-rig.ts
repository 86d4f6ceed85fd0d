import { readManifest } from '../../../src/cli/manifest.ts';
import { captureSteps } from '../../../src/stores/postgres/capture/install.ts';
import { migrate } from '../../../src/stores/postgres/migrate/apply.ts';
import { namesOf } from '../../../src/stores/postgres/names.ts';
import { capturing } from './rig.ts';

/** Migrates up to the backfill, as a migration does that is killed just before it. */
export async function installOnly(outbox) {
  const resource = await readManifest({ file: outbox.file });
  const { before, after } = captureSteps(resource);
  const { database, ordering } = resource.spec;
  const upTo = after.findIndex(({ title }) => title.startsWith('backfill'));
  await migrate(await outbox.connect(), {
    names: namesOf(database),
    ordering,
    capture: { before, after: after.slice(0, upTo) },
  });
}

const columns = "id int, payload text, state text DEFAULT 'NEW', tries int DEFAULT 0, aggregate_id text DEFAULT 'a'";
const byState = `PARTITION BY LIST (state); CREATE TABLE app_new PARTITION OF app FOR VALUES IN ('NEW');
  CREATE TABLE app_rest PARTITION OF app DEFAULT`;
export const tables = {
  'a key': `CREATE TABLE app (${columns}, PRIMARY KEY (id))`,
  'no key': `CREATE TABLE app (${columns})`,
  'a key that changes with the partition': `CREATE TABLE app (${columns}, PRIMARY KEY (id, state)) ${byState}`,
  'partitions and no key': `CREATE TABLE app (${columns}) ${byState}`,
};
export const backfill = { where: [{ column: 'state', notIn: ['SENT'] }], orderBy: ['id'] };
export const fill = (from, to) => `INSERT INTO app SELECT n, n FROM generate_series(${to}, ${from}, -1) n`;

export async function waiting(db, ddl, capture = {}, spec = {}) {
  await db.query(ddl);
  const outbox = await capturing(db, { backfill, ...capture }, spec);
  await installOnly(outbox);
  return outbox;
}
