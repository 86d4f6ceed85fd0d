import { expect, test } from 'vitest';
import { onEachVersion } from '../database/versions.ts';
import { captured, capturing } from './rig.ts';

const byState = `CREATE TABLE app (state text DEFAULT 'new', payload text, note text, UNIQUE (state, payload)) PARTITION BY LIST (state);
  CREATE TABLE app_new PARTITION OF app FOR VALUES IN ('new');
  CREATE TABLE app_done PARTITION OF app FOR VALUES IN ('done', 'late') PARTITION BY LIST (state);
  CREATE TABLE app_done_all PARTITION OF app_done FOR VALUES IN ('done');
  CREATE TABLE app_late PARTITION OF app_done DEFAULT`;

const triggerOn = (name, event, body) => `
  CREATE FUNCTION ${name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ${body} END $$;
  CREATE TRIGGER ${name} ${event} ON app FOR EACH ROW EXECUTE FUNCTION ${name}();`;

onEachVersion((newDatabase) => {
  test('partitions come and go, and are written to directly', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, byState);
    const session = await db.connect();
    await session.query(`INSERT INTO app_new (payload) VALUES ('1');
      CREATE TABLE turned (note text, gone int, payload text, state text); ALTER TABLE turned DROP gone;
      ALTER TABLE app ATTACH PARTITION turned FOR VALUES IN ('turned');
      INSERT INTO app (state, payload) VALUES ('turned', '2'), ('late', '3');
      INSERT INTO turned (state, payload) VALUES ('turned', '4');
      DROP TABLE app_late; ALTER TABLE app DETACH PARTITION turned;
      INSERT INTO turned (payload) VALUES ('no event');
      CREATE TABLE app_rest PARTITION OF app DEFAULT; INSERT INTO app_rest (state, payload) VALUES ('other', '5')`);
    expect(await outbox.column('payload')).toEqual(['1', '2', '3', '4', '5']);
    expect(await outbox.migrate()).toBe('');
  });

  test('a row that moves is no new event, while the inserts around it are', async () => {
    const db = await newDatabase();
    const outbox = await captured(db, byState);
    const second = await capturing(db, {}, { name: 'second' });
    await second.migrate();
    await db.query(`INSERT INTO app (payload) VALUES ('1'), ('2'), ('3');
      UPDATE app SET state = 'done' WHERE payload < '3';
      INSERT INTO app (payload) VALUES ('4');
      UPDATE app_done SET state = 'late' WHERE payload = '1';
      WITH moved AS (UPDATE app SET state = 'done' WHERE state = 'new' RETURNING payload::int)
        INSERT INTO app (payload) SELECT payload + 2 FROM moved;
      UPDATE app SET note = 'stays'; DELETE FROM app WHERE payload = '5'; INSERT INTO app (payload) VALUES ('7');
      WITH gone AS (DELETE FROM app WHERE payload = '7' RETURNING state) INSERT INTO app SELECT state, '7' FROM gone;
      INSERT INTO app (payload) VALUES ('7'), ('8') ON CONFLICT (state, payload) DO UPDATE SET note = 'again'`);
    const expected = ['1', '2', '3', '4', '5', '6', '7', '7', '8'];
    if (Number((await db.query('SHOW server_version_num'))[0].server_version_num) >= 150000) {
      await db.query(`MERGE INTO app USING (VALUES ('6'), ('7'), ('8'), ('9')) s (p) ON payload = p
        WHEN MATCHED AND p = '7' THEN DELETE WHEN MATCHED THEN UPDATE SET state = 'late'
        WHEN NOT MATCHED THEN INSERT (payload) VALUES (p)`);
      expected.push('9');
    }
    for (const each of [outbox, second]) expect(await each.column('payload')).toEqual(expected);
  });

  test("the application's own triggers neither hide an insert nor make one of a move", async () => {
    const db = await newDatabase();
    const outbox = await captured(db, byState);
    await db.query(`INSERT INTO app (payload) VALUES ('no update'), ('no delete'), ('no insert'), ('nests'), ('a'), ('b');
      ${triggerOn('z_updating', 'BEFORE UPDATE', "RETURN CASE WHEN OLD.payload <> 'no update' THEN NEW END;")}
      ${triggerOn('a_deleting', 'BEFORE DELETE', "RETURN CASE WHEN OLD.payload <> 'no delete' THEN OLD END;")}
      ${triggerOn(
        'a_inserting',
        'BEFORE INSERT',
        `IF NEW.payload = 'nests' THEN INSERT INTO app (payload) VALUES ('3'); NEW.note := 'changed'; END IF;
         RETURN CASE WHEN NEW.payload <> 'no insert' THEN NEW END;`,
      )}`);
    const move = (payload) => `UPDATE app SET state = 'done' WHERE payload = '${payload}'`;
    await db.query(`
      ${move('no update')}; DELETE FROM app WHERE payload = 'a'; INSERT INTO app (payload) VALUES ('0');
      ${move('no delete')}; DELETE FROM app WHERE payload = 'b'; INSERT INTO app (payload) VALUES ('1');
      ${move('no insert')}; INSERT INTO app (payload) VALUES ('2');
      ${move('nests')}`);
    expect((await outbox.column('payload')).slice(6)).toEqual(['0', '1', '2', '3']);
  });
});
