import { expect, test } from 'vitest';
import { createDatabase } from '../../support/outbox.ts';
import { onEachVersion } from '../database/versions.ts';
import { fill, tables, waiting } from './backfill-rig.ts';
import { createRole } from './rig.ts';

const rewrites = ['VACUUM FULL app', 'ALTER TABLE app ALTER tries TYPE int USING tries + 0'];
const leftOver = `SELECT tgname FROM pg_trigger WHERE tgname ~ '_(following|moved)$'
  UNION ALL SELECT relname FROM pg_class WHERE relname ~ '_relay_trail'
  UNION ALL SELECT proname FROM pg_proc WHERE proname ~ '_relay_(follow|print)$'`;

/** Writes at random, and keeps a model of what must be sent. Keys and events come from so few that they often meet. */
async function interleave(db, kind, seed) {
  let state = seed * 7919;
  const below = (n) => {
    state = (state * 48271) % 2147483647;
    return state % n;
  };
  const pick = (items) => items[below(items.length)];
  let rows = [1, 2, 3, 4, 5, 6, 7, 8].map((id) => ({ id, payload: `${id}`, state: 'NEW', old: true }));
  const outbox = await waiting(db, `${tables[kind]}; ${fill(1, 8)}`);
  const freeId = () => pick([...Array(40).keys()].filter((id) => rows.every((row) => row.id !== id)));
  const inserted = [];
  const insert = () => {
    const row = { id: freeId(), payload: `${1 + below(8)}`, state: 'NEW', old: false };
    rows.push(row);
    inserted.push(row.payload);
    return `INSERT INTO app VALUES (${row.id}, '${row.payload}')`;
  };
  const update = (column, value) => () => {
    const row = pick(rows);
    const { id } = row;
    row[column] = value();
    return `UPDATE app SET ${column} = '${row[column]}' WHERE id = ${id}`;
  };
  const remove = () => {
    const row = pick(below(8) ? rows.filter(({ old }) => !old) : rows);
    rows = rows.filter((other) => other !== row);
    return `DELETE FROM app WHERE id = ${row?.id ?? -1}`;
  };
  const retryAll = () => {
    for (const row of rows) row.state = row.state === 'NEW' ? 'RETRY' : 'NEW';
    return "UPDATE app SET state = CASE state WHEN 'NEW' THEN 'RETRY' ELSE 'NEW' END";
  };
  const writes = [
    ...[insert, insert, remove, retryAll, update('id', freeId), update('payload', () => `${1 + below(8)}`)],
    update('state', () => pick(['NEW', 'RETRY', 'SENT'])),
  ];
  const history = [];
  for (let step = 0; step < 30; step++) {
    const before = [structuredClone(rows), inserted.length];
    const statements = () => Array.from({ length: 1 + below(3) }, () => pick(writes)()).join('; ');
    const chance = below(12);
    if (chance === 0) history.push(pick([...rewrites, 'VACUUM FREEZE app', `ALTER TABLE app ADD c${step} serial`]));
    else if (chance > 1) history.push(statements());
    else {
      history.push(`BEGIN; ${statements()}; ROLLBACK`);
      [rows, inserted.length] = before;
    }
    await db.query(history.at(-1));
  }
  await outbox.migrate();
  const owed = rows.filter((row) => row.old && row.state !== 'SENT').sort((a, b) => a.id - b.id);
  expect(await outbox.column('payload'), history.join('\n')).toEqual([...owed.map((row) => row.payload), ...inserted]);
  expect(await db.query(leftOver)).toEqual([]);
}

const kinds = Object.keys(tables);
const seeds = Number(process.env.BACKFILL_SEEDS ?? 1);

onEachVersion((newDatabase, version) => {
  const cases = kinds.flatMap((kind, k) =>
    Array.from({ length: seeds }, (_, n) => [kind, version + 100 * (k + 4 * n)]),
  );
  test.each(cases)('any interleaving sends each row once, with %s (seed %i)', async (kind, seed) =>
    interleave(await newDatabase(), kind, seed),
  );
});

const twin = "INSERT INTO app VALUES (1, '1')";

test.each([
  ['its twin came and went', 'no key', [twin, "DELETE FROM app WHERE ctid = '(0,2)'", 'UPDATE app SET tries = 1'], '1'],
  [
    'it took the key of a row that went',
    'a key',
    [fill(2, 2), 'DELETE FROM app WHERE id = 2', 'UPDATE app SET id = 2'],
    '2',
  ],
  ['a new one was edited', 'no key', [fill(2, 2), "UPDATE app SET payload = 'edited' WHERE id = 2"], '2'],
  ['the table was rewritten', 'no key', [twin, rewrites[0], 'UPDATE app SET tries = 1', rewrites[1]], '1'],
  [
    'a rewrite put it where a new one was',
    'no key',
    [
      `${fill(2, 2)}; UPDATE app SET tries = 1 WHERE id = 1; UPDATE app SET tries = 1 WHERE id = 2`,
      'CREATE INDEX down ON app (id DESC); CLUSTER app USING down',
    ],
    '2',
  ],
  [
    'it moved to where its twin was truncated',
    'partitions and no key',
    ["INSERT INTO app VALUES (1, '1', 'RETRY')", 'TRUNCATE app_rest', "UPDATE app SET state = 'RETRY'", rewrites[0]],
    '1',
  ],
  [
    "the application's trigger deleted its twin first",
    'no key',
    [
      `CREATE FUNCTION drop_it() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DELETE FROM app WHERE ctid = NEW.ctid; RETURN NULL; END $$;
       CREATE TRIGGER " first" AFTER INSERT ON app FOR EACH ROW EXECUTE FUNCTION drop_it()`,
      twin,
      rewrites[0],
    ],
    '1',
  ],
])('an old row and a new one go once each when %s', async (_, kind, statements, second) => {
  const db = await createDatabase();
  const outbox = await waiting(db, `${tables[kind]}; ${fill(1, 1)}`);
  for (const sql of statements) await db.query(sql);
  await outbox.migrate();
  expect(await outbox.column('payload')).toEqual(['1', second]);
});

test('a writer needs no right to the trail and has none, and a reader does not fail the backfill', async () => {
  const db = await createDatabase();
  const role = await createRole(db);
  const outbox = await waiting(
    db,
    `${tables['no key']}; ${fill(1, 1)}; GRANT ALL ON app TO ${role.name};
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO ${role.name}`,
  );
  await db.query(`SET LOCAL ROLE ${role.name}; ${fill(2, 2)}; UPDATE app SET tries = 1`);
  const rights = `SELECT has_table_privilege($1, 'relay.orders_relay_trail', 'INSERT, UPDATE, DELETE')
    OR has_function_privilege($1, 'relay.orders_relay_follow()', 'EXECUTE') AS any`;
  expect(await db.query(rights, [role.name])).toEqual([{ any: false }]);
  const reader = await db.connect();
  await reader.query('BEGIN; SELECT FROM app');
  expect(await outbox.migrate()).toContain('stays until the next migration');
  await db.query(fill(3, 3));
  expect(await db.query('SELECT FROM relay.orders_relay_trail')).toHaveLength(2);
  await reader.query('COMMIT');
  await outbox.migrate();
  expect(await db.query(leftOver)).toEqual([]);
  expect(await outbox.column('payload')).toEqual(['1', '2', '3']);
});

test('removing the capture takes the trail too', async () => {
  const db = await createDatabase();
  const outbox = await waiting(db, `${tables['partitions and no key']}; ${fill(1, 1)}`);
  await (await outbox.migrator()).removeCapture();
  expect(await db.query(leftOver)).toEqual([]);
});
