import { expect, test } from 'vitest';
import { readManifest } from '../../../src/cli/manifest.ts';
import { loadDriver } from '../../../src/stores/index.ts';
import { createOutbox } from '../../support/outbox.ts';

const applicationTable = 'CREATE SCHEMA shop; CREATE TABLE shop.outbox_event (event_id text)';
const hasPublicTable = async (outbox) =>
  (await outbox.query("SELECT to_regclass('public.outbox_event') AS t"))[0].t !== null;

async function migrate(outbox, query: string) {
  const resource = await readManifest({ file: outbox.file });
  const driver = await loadDriver({ resource, credentials: {}, databaseUrl: `${outbox.url}?${query}` });
  return (await driver.createMigrator()).migrate().then(() => 'migrated', String);
}

test('a schema in the URL never leads to a second table in public', async () => {
  const outbox = await createOutbox({}, { migrate: false });
  const spellings = ['schema=shop', 'currentSchema=Shop', 'search_path=%22shop%22', 'options=-c%20search_path%3Dshop'];
  const refusal = /leads to schema "shop".*set database.schema to "shop"/;
  for (const query of spellings) expect(await migrate(outbox, query), query).toMatch(refusal);

  await outbox.query(applicationTable);
  for (const query of [...spellings, 'currentSchema=public,shop'])
    expect(await migrate(outbox, query), query).toMatch(refusal);
  await outbox.query(`ALTER DATABASE ${outbox.name} SET search_path = shop, public`);
  expect(await migrate(outbox, '')).toContain("the role's search_path leads to");
  expect(await hasPublicTable(outbox)).toBe(false);

  expect(await migrate(outbox, 'schema=public')).toBe('migrated');
});

test('a schema that the manifest names, or a path that reaches public, is no conflict', async () => {
  const named = await createOutbox({ database: { schema: 'relay' } }, { migrate: false });
  await named.query('CREATE SCHEMA relay');
  expect(await migrate(named, 'schema=shop')).toBe('migrated');
  expect(await migrate(await createOutbox({}, { migrate: false }), 'currentSchema=shop,public')).toBe('migrated');
});

test("doctor fails where only the table in the URL's schema has ever had an event", async () => {
  const outbox = await createOutbox();
  await outbox.query(`${applicationTable}; INSERT INTO shop.outbox_event VALUES ('1')`);
  await outbox.writeSecret('db/uri', `${outbox.url}?schema=shop`);
  const doctor = async () => (await outbox.cli(['doctor', '--observe', '10ms'])).stdout;
  expect(await doctor()).toMatch(/FAIL +connection .*leads to schema "shop"/);
  await outbox.insert();
  expect(await doctor()).toMatch(/WARN +connection .*leads to schema "shop"/);
});

test('a schema in the URL never displaces a migrated table, and doctor tells of the other one', async () => {
  const outbox = await createOutbox();
  await outbox.query(applicationTable);
  expect(await migrate(outbox, 'schema=shop')).toBe('migrated');
  await outbox.writeSecret('db/uri', `${outbox.url}?schema=shop`);
  await outbox.start();
  await outbox.reaches(await outbox.insert(), 'PUBLISHED');
  expect((await outbox.cli(['doctor', '--observe', '10ms'])).stdout).toMatch(
    /WARN +connection .*leads to schema "shop"/,
  );
});
