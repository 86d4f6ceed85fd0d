import { expect, test } from 'vitest';
import { examine, migratorOf, paste } from '../../support/mysql/migrating.ts';
import { connectTo, createMysqlOutbox, sharedMysql } from '../../support/mysql/outbox.ts';
import { until } from '../../support/until.ts';

const admin = await connectTo(sharedMysql());
const [{ version }] = await admin.rows('SELECT VERSION() AS version').finally(() => admin.end());
const [isMariadb, isOld] = [version.includes('MariaDB'), version.startsWith('5.')];

const alter = (change: string) => `ALTER TABLE outbox_event ${change}`;
const meddler = "CREATE TRIGGER meddler BEFORE UPDATE ON outbox_event FOR EACH ROW SET NEW.`Status` = 'PUBLISHED'";

const damages = [
  ['another engine', alter('DROP KEY relay_head, ENGINE = MyISAM'), /engine myisam/],
  ['a state table of another engine', 'ALTER TABLE outbox_event_relay_state ENGINE = MyISAM', /state` has the engine/],
  [
    'partitions',
    `${alter('DROP KEY relay_event')}; ${alter('PARTITION BY HASH (relay_seq) PARTITIONS 2')}`,
    /is partitioned/,
  ],
  ['a lossy character set', alter('MODIFY payload LONGTEXT CHARACTER SET latin1'), /payload is in latin1.*not utf8mb4/],
  [
    'a converted table',
    alter('CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci'),
    /event_id is in .*the same/,
  ],
  ['a narrowed column', alter('MODIFY payload TEXT'), /payload has been changed to text/],
  ['a narrowed id', alter('MODIFY aggregate_id VARCHAR(36) NOT NULL'), /aggregate_id has been changed/],
  ['a time that ends in 2038', alter('MODIFY published_at TIMESTAMP(6) NULL'), /published_at has been changed/],
  ['a missing column', alter('DROP outage_at'), /outage_at is missing/],
  [
    'a default in local time',
    alter('MODIFY inserted_at DATETIME(6) DEFAULT CURRENT_TIMESTAMP(6)'),
    /inserted_at has been/,
  ],
  ['another default status', alter("ALTER status SET DEFAULT 'PUBLISHED'"), /status has been changed/],
  ['no AUTO_INCREMENT', alter('MODIFY relay_seq BIGINT NOT NULL'), /relay_seq has been changed/],
  [
    'another generated column',
    alter("MODIFY relay_stage TINYINT AS (IF(status = 'PENDING', 0, 2)) STORED"),
    /relay_stage has/,
  ],
  [
    'an event id that is not unique',
    alter('DROP KEY relay_event, ADD KEY relay_event (event_id)'),
    /index relay_event/,
  ],
  [
    'an index on a prefix',
    alter('DROP KEY relay_head, ADD KEY relay_head (relay_aggregate(9), relay_seq)'),
    /index relay_head/,
  ],
  ['a trigger that changes an update', meddler, /trigger `meddler` could alter/],
  [
    'a foreign key that deletes events',
    `CREATE TABLE parent (id INT PRIMARY KEY); ${alter('ADD parent INT, ADD CONSTRAINT tie FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE')}`,
    /foreign key `tie`/,
  ],
  ...(isOld
    ? []
    : [
        ['a hidden index', alter(`ALTER INDEX relay_due ${isMariadb ? 'IGNORED' : 'INVISIBLE'}`), /index relay_due/],
        ['a missing default', alter('ALTER inserted_at DROP DEFAULT'), /inserted_at has been changed/],
        [
          'a check that does not hold',
          alter(
            isMariadb ? 'DROP CONSTRAINT outbox_event_relay_row' : 'ALTER CHECK outbox_event_relay_row NOT ENFORCED',
          ),
          /outbox_event_relay_row` is missing, changed or not enforced/,
        ],
      ]),
];

test.each(damages)('%s is refused, and the mend mends it', async (what, damage, problem) => {
  const outbox = await createMysqlOutbox();
  await outbox.insert();
  await outbox.query(damage);
  const migrator = await migratorOf(outbox);
  const fault = await migrator.check().catch((error) => error);
  expect(fault.problem).toMatch(problem);
  expect(Object.values(await examine(outbox)).flat()).toContainEqual(
    expect.objectContaining({ level: 'fail', fix: fault.fix }),
  );
  paste(outbox.url, fault.fix);
  // Those two can only be done to a table that lacks an index.
  if (/engine|partitions/.test(what)) await migrator.migrate();
  await migrator.check();
});

test('what others add does no harm, unless it can change an outcome', async () => {
  const outbox = await createMysqlOutbox();
  await outbox.query(`
    ${alter("ADD touched DATETIME COMMENT 'status, (PARTITION BY', ADD KEY mine (touched), MODIFY attempt_count INT NOT NULL DEFAULT 0 COMMENT 'it''s'")};
    CREATE TRIGGER touch BEFORE UPDATE ON outbox_event FOR EACH ROW SET NEW.touched = NOW();
    CREATE TRIGGER witness AFTER UPDATE ON outbox_event FOR EACH ROW SET @seen = NEW.status`);
  expect(await (await migratorOf(outbox)).check()).toMatchObject({ schemaVersion: 1 });
});

test('a running relay stops at a change of the table, says why, and goes on once it is mended', async () => {
  const outbox = await createMysqlOutbox();
  const relay = await outbox.start({ env: { DATABASE_URL: '' } });
  await outbox.query(meddler);
  await until('it names the trigger', async () => JSON.stringify(await relay.status()).includes('DROP TRIGGER'));
  const id = await outbox.insert();
  await outbox.query('DROP TRIGGER meddler');
  expect(await outbox.reaches(id, 'PUBLISHED')).toMatchObject({ attempt_count: 1 });
});

test('rights count however they were given, and a missing one is named', async () => {
  const outbox = await createMysqlOutbox({ suspend: true });
  const wildcard = `ALL ON \`${outbox.name.slice(0, -2)}%\`.*`;
  const users = [await outbox.createUser(wildcard)];
  if (!isOld) {
    const [role, user] = [`${outbox.name}_role`, await outbox.createUser()];
    await outbox.query(`CREATE ROLE ${role}; GRANT SELECT, UPDATE, DELETE, TRIGGER ON * TO ${role}; GRANT ${role} TO ${user.name};
      SET DEFAULT ROLE ${role} ${isMariadb ? 'FOR' : 'TO'} ${user.name}`);
    users.push(user);
  }
  try {
    for (const { url } of users) {
      await (await migratorOf(outbox, url)).check();
      expect((await examine(outbox, { url })).rights).toMatchObject([{ level: 'ok' }]);
    }
  } finally {
    if (!isOld) await outbox.query(`DROP ROLE ${outbox.name}_role`);
  }

  const { url, name } = await outbox.createUser('SELECT, UPDATE (status) ON outbox_event');
  const migrator = await migratorOf(outbox, url);
  const fault = await migrator.check().catch((error) => error);
  const to = `TO \`${name}\`@\`%\`;`;
  expect(fault.fix).toBe(
    `GRANT UPDATE ON \`outbox_event\` ${to} GRANT SELECT, UPDATE ON \`outbox_event_relay_state\` ${to}`,
  );
  paste(outbox.url, fault.fix);
  await migrator.check();
  const { rights } = await examine(outbox, { url });
  expect(rights.map(({ fix }) => fix.split(' ')[1])).toEqual(isMariadb ? ['DELETE'] : ['DELETE', 'TRIGGER']);
});
