import { expect, test } from 'vitest';
import { canonicalColumns, catalogOf, existingTable, insertRows, migrateHere } from '../../support/existing-table.ts';
import { createOutbox } from '../../support/outbox.ts';
import { onEachVersion } from './versions.ts';

const table = existingTable();
const large = insertRows(1, 9000, { payload: "repeat('x', 1000)" });

const trigger = (
  body: string,
) => `CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body}; END $$;
  CREATE TRIGGER meddle BEFORE UPDATE ON outbox_event FOR EACH ROW EXECUTE FUNCTION meddle();`;

const cases: [sql: string, message: string | RegExp][] = [
  [
    existingTable({ idempotency_key: null, attempt_count: null }),
    'column idempotency_key is missing; column attempt_count is missing',
  ],
  [
    existingTable({ occurred_at: 'timestamp' }),
    'column occurred_at is timestamp without time zone, and must be timestamp with time zone',
  ],
  [
    `CREATE TYPE state AS ENUM ('PENDING'); ${existingTable({ status: 'state' })}`,
    'column status is state, and must be text',
  ],
  [existingTable({ status: 'varchar(8)' }), 'too narrow for IN_FLIGHT'],
  [
    existingTable({ status: "text CONSTRAINT few CHECK (status IN ('PENDING', 'PUBLISHED', 'FAILED'))" }),
    'constraint few forbids the status IN_FLIGHT, DEAD',
  ],
  [existingTable({ payload: 'bytea' }), 'column payload is bytea'],
  [existingTable({ event_id: 'bigint PRIMARY KEY' }), 'column event_id is bigint'],
  [existingTable({ event_id: 'text' }), 'column event_id is not the primary key'],
  [existingTable({}, { suffix: 'PARTITION BY HASH (event_id)' }), 'it is partitioned'],
  [`${table} CREATE TABLE child () INHERITS (outbox_event)`, 'table inheritance'],
  [existingTable({}, { kind: 'UNLOGGED TABLE' }), 'it is unlogged'],
  [`${existingTable({}, { name: 'real' })} CREATE VIEW outbox_event AS TABLE real`, 'it is not a table'],
  [`${table} CREATE RULE frozen AS ON UPDATE TO outbox_event DO INSTEAD NOTHING`, 'a rule rewrites its updates'],
  [existingTable({ relay_seq: 'bigserial' }), 'column relay_seq has a name that the relay needs for itself'],
  [existingTable({ inserted_at: 'timestamp' }), 'column inserted_at has a name'],
  [existingTable({ published_at: 'timestamptz DEFAULT now()' }), 'column published_at is NOT NULL or has a default'],
  [
    existingTable({ published_at: 'timestamptz' }) + insertRows(1, 1, { published_at: 'now()' }),
    "have a value in column published_at (event_id 'e1')",
  ],
  [
    existingTable({ headers: 'text' }) + insertRows(1, 1, { headers: "'a=b'" }),
    'something other than a JSON object in column headers',
  ],
  [existingTable({ aggregate_type: 'text' }), 'column aggregate_type has the name of a canonical column'],
  [existingTable({ causation_id: 'text' }), 'column causation_id has the name of a canonical column'],
  [existingTable({ ...canonicalColumns, event_index: null }), 'the canonical columns lack event_index'],
  [
    existingTable(canonicalColumns) + insertRows(1, 9) + insertRows(10, 20, { tenant_scope: "'t'" }),
    "corrupt, with only some of the canonical columns filled (event_id 'e10', 'e11', 'e12', 'e13', 'e14' and more)",
  ],
  [
    existingTable({ ...canonicalColumns, causation_id: 'text' }) + insertRows(1, 1, { causation_id: "'c'" }),
    'corrupt, with a causation_id',
  ],
  [table + insertRows(1, 2, { status: "'SENT'" }), /have a status other than .* \(event_id 'e1', 'e2'\)/],
  [
    existingTable({ aggregate_id: 'text' }) + insertRows(1, 1, { aggregate_id: 'NULL' }),
    /have a NULL .*aggregate_id.* \(event_id 'e1'\)/,
  ],
  [
    `${table} CREATE VIEW report AS SELECT correlation_id FROM outbox_event`,
    'column correlation_id must be widened, but view report depends on it',
  ],
  [
    existingTable({ short: 'text GENERATED ALWAYS AS (left(event_id, 3)) STORED' }),
    /column event_id must be widened, but .*column short/,
  ],
  [`${table + large} CREATE INDEX folded ON outbox_event (lower(event_id))`, 'but index folded depends on it'],
  [
    `${table + large} ALTER TABLE outbox_event ADD CONSTRAINT filled CHECK (event_id <> '')`,
    'but constraint filled on table outbox_event depends on it',
  ],
  [
    `${table} CREATE TABLE other (n int); CREATE INDEX outbox_event_relay_due ON other (n)`,
    'rename or drop outbox_event_relay_due',
  ],
  [table + insertRows(1, 2) + trigger('RETURN NULL'), 'a trigger (meddle) skips updates'],
  [table + insertRows(1, 2) + trigger("RAISE '%', NEW.payload"), /a trigger \(meddle\) refuses [^{]*P0001[^{]*$/],
  [
    `${table + insertRows(1, 2)} ALTER TABLE outbox_event ADD CONSTRAINT recent CHECK (event_id <> 'e1') NOT VALID`,
    "break constraint recent, so they cannot be updated (event_id 'e1')",
  ],
  [
    existingTable({ aggregate_id: 'text' }) +
      insertRows(1, 1, { aggregate_id: "(SELECT string_agg(md5(k::text), '') FROM generate_series(1, 100) k)" }),
    'aggregate_id too long for an index',
  ],
  [
    `${existingTable({ event_id: 'text NOT NULL UNIQUE' }) + insertRows(1, 2)} CREATE PUBLICATION everything FOR ALL TABLES`,
    /a publication cannot replicate its updates: .*does not have a replica identity.*Give it a primary key/,
  ],
];

onEachVersion((newDatabase) => {
  test('a table that cannot be adopted is refused untouched, with the cause', async () => {
    const db = await newDatabase();
    const client = await db.connect();
    for (const [sql, message] of cases) {
      await db.query(`DROP SCHEMA public CASCADE; CREATE SCHEMA public; ${sql}`);
      const before = await catalogOf(db);
      await expect(migrateHere({ connect: () => client }), sql).rejects.toThrow(message);
      expect(await catalogOf(db), sql).toEqual(before);
    }
  });

  test('what merely resembles those is adopted', async () => {
    const db = await newDatabase();
    const columns = {
      event_id: "varchar(64) PRIMARY KEY DEFAULT 'x' CHECK (event_id <> '')",
      correlation_id: 'varchar(200)',
      status: "text CHECK (status IN ('PENDING', 'IN_FLIGHT', 'PUBLISHED', 'FAILED', 'DEAD'))",
    };
    await db.query(`${existingTable(columns)} CREATE VIEW report AS SELECT correlation_id, status FROM outbox_event;
      CREATE TABLE receipt (event_id varchar(64) REFERENCES outbox_event); ALTER TABLE outbox_event ENABLE ROW LEVEL SECURITY;
      ${insertRows(2, 3) + trigger('RETURN NEW')} CREATE PUBLICATION everything FOR ALL TABLES`);
    expect(await migrateHere(db)).toMatchObject({ adopted: true });
    expect(await db.query("SELECT FROM outbox_event WHERE next_attempt_at = '2024-01-01Z'")).toHaveLength(2);
    await expect(db.query(insertRows(1, 1, { status: 'NULL' }))).rejects.toMatchObject({ code: '23514' });
  });
});

test("the command's refusal escapes a row's id and quotes no payload", async () => {
  const outbox = await createOutbox({}, { migrate: false });
  await outbox.query(table + insertRows(1, 1, { event_id: "chr(27) || '[2J'", status: "'SENT'", payload: "'MARKER'" }));
  const { code, stderr } = await outbox.cli(['migrate']);
  expect(code).toBe(1);
  expect(stderr).toContain("(event_id '\\u001b[2J')");
  expect(stderr).toMatch(/spec\.capture.*outbox-relay init/);
  expect(stderr).not.toContain('MARKER');
});
