import { expect, test } from 'vitest';
import { readTopic } from '../../support/kcat.ts';
import { createDatabase, uniqueName } from '../../support/outbox.ts';
import { until } from '../../support/until.ts';
import { startWebhook } from '../../support/webhook.ts';
import { onNewestVersion } from '../database/versions.ts';
import { captured, capturing, createRole, plainTable } from './rig.ts';

// Outboxes as applications have them. In each insert, $1 is the aggregate and $2 the payload.
const kinds = {
  router: {
    columns: '(id uuid PRIMARY KEY, kind varchar(40), ref varchar(40), type varchar(40), payload jsonb)',
    capture: {
      eventId: '{id}',
      aggregateId: '{kind}:{ref}',
      eventType: '{type}',
      key: '{ref}',
      headers: { id: '{id}' },
    },
    values: "gen_random_uuid(), 'order', $1, 'Placed', $2::jsonb",
    afterwards: 'DELETE FROM %',
  },
  zoneless: {
    columns: '(id uuid PRIMARY KEY, ref varchar(40), "timestamp" timestamp, payload varchar(4000), span varchar(99))',
    capture: { aggregateId: '{ref}', occurredAt: 'timestamp', headers: { span: '{span}' } },
    values: 'gen_random_uuid(), $1, localtimestamp, $2, NULL',
  },
  MixedCase: {
    columns: '("ownerId" text, "eventName" text, payload jsonb, state state, "createdAt" timestamp(3))',
    capture: { aggregateId: '{ownerId}', eventType: '{eventName}', where: [{ column: 'state', in: ['NEW'] }] },
    values: "$1, 'Placed', $2::jsonb, 'NEW', now()",
  },
  flagged: {
    columns: '(aggregate_type text, aggregate_id bigint, event_type text, payload jsonb, sent boolean DEFAULT false)',
    capture: { aggregateId: '{aggregate_type}/{aggregate_id}', key: '{aggregate_id}' },
    values: "'order', $1::bigint, 'Placed', $2::jsonb",
    afterwards: 'UPDATE % SET sent = true',
  },
  outbox_event: {
    columns:
      '(id bigint GENERATED ALWAYS AS IDENTITY, aggregate_id varchar, event_type varchar, payload text, status int)',
    capture: { eventId: '{id}' },
    values: "DEFAULT, $1, 'Placed', $2, 0",
  },
  records: {
    columns: '(key text, value bytea, headers jsonb)',
    capture: { key: '{key}', payload: 'value' },
    values: `$1, convert_to($2, 'UTF8'), '{"a": "b"}'`,
  },
  log: {
    columns: '(payload json, meta json, tx xid8 DEFAULT pg_current_xact_id())',
    capture: { eventType: '{meta.name}', key: '{meta.partition}' },
    values: "$2::json, json_build_object('name', 'Placed', 'partition', $1::int)",
  },
  textual: {
    columns: '(headers text, payload text, created bigint)',
    capture: { aggregateId: '{headers.owner}', occurredAt: 'created' },
    values: "json_build_object('owner', $1::text), $2, 1781170200123",
  },
  by_time: {
    columns: '(aggregate_id text, payload text, at timestamptz DEFAULT now()) PARTITION BY RANGE (at)',
    partitions: ['DEFAULT'],
    capture: { occurredAt: 'at' },
    values: '$1, $2',
  },
  by_state: {
    columns: "(aggregate_id text, content jsonb, state text DEFAULT 'NEW') PARTITION BY LIST (state)",
    partitions: ["FOR VALUES IN ('NEW')", 'DEFAULT'],
    capture: { payload: 'content' },
    values: '$1, $2::jsonb',
    afterwards: "UPDATE % SET state = 'DONE'",
  },
};

onNewestVersion((newDatabase) => {
  test('every kind of table is relayed unaltered and in order, under writers that may only insert', async () => {
    const db = await newDatabase();
    const role = await createRole(db);
    await db.query("CREATE TYPE state AS ENUM ('NEW', 'SENT')");
    const columns = () =>
      db.query(`SELECT attrelid, attname, atttypid FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
        WHERE relnamespace = 'public'::regnamespace ORDER BY 1, 2`);
    for (const [table, { columns, partitions = [] }] of Object.entries(kinds)) {
      await db.query(`CREATE TABLE "${table}" ${columns}; GRANT INSERT ON "${table}" TO ${role.name}`);
      for (const [n, bound] of partitions.entries())
        await db.query(`CREATE TABLE ${table}_${n} PARTITION OF ${table} ${bound}`);
    }
    const before = await columns();
    const topic = uniqueName('topic');
    const writers = [await role.connect(), await role.connect(), await role.connect()];
    const rounds = 10;
    const payloadOf = (table, n) => `{"n": ${n}, "é": 1.10, "table": "${table}"}`;

    for (const [table, { capture, values, afterwards }] of Object.entries(kinds)) {
      const name = table.toLowerCase().replace('_', '-');
      const outbox = await capturing(
        db,
        { table, ...capture },
        { name, routing: { legacy: { topic, format: 'Payload' } } },
      );
      await outbox.migrate();
      const started = outbox.start();
      // The writers take turns at each aggregate, under its lock, as an application's do.
      const counts = [0, 0];
      await Promise.all(
        writers.map(async (writer) => {
          for (let round = 0; round < rounds; round++) {
            const aggregate = round % 2;
            await writer.query(`BEGIN; SELECT pg_advisory_xact_lock(7, ${aggregate})`);
            await writer.query(`INSERT INTO "${table}" VALUES (${values})`, [
              aggregate,
              payloadOf(table, counts[aggregate]++),
            ]);
            await writer.query('COMMIT');
            if (afterwards) await db.query(`SELECT pg_advisory_xact_lock(1); ${afterwards.replace('%', `"${table}"`)}`);
          }
        }),
      );
      const relay = await started;
      await outbox.drained();
      await relay.stop();
    }

    const records = await readTopic(topic);
    for (const table of Object.keys(kinds)) {
      const expected = Array.from({ length: (rounds * writers.length) / 2 }, (_, n) => payloadOf(table, n));
      for (const key of ['0', '1']) {
        const own = records.filter((record) => record.key === key && record.value.includes(`"${table}"`));
        expect(own.map(({ value }) => value.toString())).toEqual(expected);
      }
    }
    expect(await columns()).toEqual(before);
  }, 240_000);
});

test('two resources send one table to two places, each at its own pace', async () => {
  const db = await createDatabase();
  const [all, paid] = [await startWebhook(), await startWebhook()];
  const first = await captured(db, plainTable, { eventId: '{id}' }, { sinks: [all.sink()] });
  const filter = { eventId: '{id}', where: [{ column: 'event_type', in: ['paid'] }] };
  const second = await capturing(db, filter, { name: 'paid', sinks: [paid.sink()] });
  await second.migrate();
  await first.start();
  await db.query(
    "INSERT INTO app (aggregate_id, event_type, payload) SELECT 'a', unnest('{paid,placed,paid}'::text[]), '{}'",
  );
  await first.drained();
  expect([all.ids(), paid.ids()]).toEqual([['1', '2', '3'], []]);
  await db.query('TRUNCATE app');
  await second.start();
  await second.drained();
  expect(paid.ids()).toEqual(['1', '3']);
});

test('an outbox of ours goes on being relayed while a second resource comes to capture it', async () => {
  const db = await createDatabase();
  const [one, other] = [await startWebhook(), await startWebhook()];
  const first = await capturing(db, null, { sinks: [one.sink()] });
  await first.migrate();
  await first.start();
  const second = await capturing(db, { schema: 'relay', table: 'orders' }, { name: 'audit', sinks: [other.sink()] });
  await second.migrate();
  const ids = [await first.insert(), await first.insert()];
  await second.start();
  await Promise.all([first.drained(), second.drained()]);
  expect([one.ids(), other.ids()]).toEqual([ids, ids]);
});

test('a relay does not start on a table whose capture is not installed', async () => {
  const db = await createDatabase();
  const outbox = await captured(db, plainTable, null);
  await outbox.remap({});
  const relay = await outbox.start({ ready: false });
  await until('it says why', () => relay.output().includes('is not installed'));
  expect((await relay.get('/readyz').catch(() => ({ ok: false }))).ok).toBe(false);
});
