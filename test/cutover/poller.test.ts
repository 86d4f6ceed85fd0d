import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createDatabase } from '../support/outbox.ts';
import { runProcess } from '../support/process.ts';
import { kafkaBrokers } from '../support/servers.ts';
import { until } from '../support/until.ts';
import { countEvents, expectWholeAndInOrder, readEvents, startLoad } from './load.ts';
import { openPage } from './page.ts';

const marks = {
  time: { column: 'processed_at timestamptz', waits: 'processed_at IS NULL', done: 'processed_at = now()' },
  flag: { column: 'published boolean NOT NULL DEFAULT false', waits: 'NOT published', done: 'published = true' },
};

/** Sends the oldest rows with kcat, and then marks them. */
function startPoller(database, topic: string, { waits, done }, cleanUp) {
  let stopped = false;
  const kcat = [
    '-P',
    '-E',
    '-b',
    kafkaBrokers.join(),
    '-t',
    topic,
    '-K',
    '|',
    '-X',
    'partitioner=murmur2',
    '-X',
    'max.in.flight=1',
  ];
  const running = (async () => {
    for (; !stopped; await sleep(50)) {
      const rows = await database.query(`SELECT * FROM outbox WHERE ${waits} ORDER BY id LIMIT 1000`);
      if (rows.length === 0) continue;
      await runProcess('kcat', kcat, { input: rows.map((row) => `${row.aggregate_id}|${row.payload}\n`).join('') });
      await database.query(`UPDATE outbox SET ${done} WHERE id = ANY($1)`, [rows.map(({ id }) => id)]);
    }
  })();
  // A failure is thrown by `stop`.
  running.catch(() => {});
  const stop = () => {
    stopped = true;
    return running;
  };
  cleanUp(stop);
  return { stop };
}

test.concurrent.for(Object.keys(marks))(
  'from a poller that marks rows by a %s, back, and over again, each event is sent once and in order',
  async (kind, { onTestFinished: cleanUp }) => {
    const mark = marks[kind];
    const database = await createDatabase({ cleanUp });
    await database.query(`CREATE TABLE outbox (id bigserial PRIMARY KEY, aggregate_id text NOT NULL,
      event_type text NOT NULL, payload text NOT NULL, ${mark.column})`);
    const [topic, copies] = [database.name, 'outbox_relay.outbox'];
    const variables = { DATABASE_URL: database.url, BROKERS: kafkaBrokers.join(), TOPIC: topic, COPIES: copies };
    const page = openPage('cutover.md', variables, cleanUp);
    const [init, , migrate, run] = page.steps('Cutover', 4);
    const [, markSent, , remove] = page.steps('Rollback', 4);
    const insert = "INSERT INTO outbox (aggregate_id, event_type, payload) VALUES ($1, 'counted', $2)";
    const load = await startLoad(database, (client, values) => client.query(insert, values), cleanUp);

    /** Waits until all that is committed by now, and 100 events more, are on the topic. */
    async function flows() {
      const goal = load.committed() + 100;
      await until('events flow', async () => (await countEvents(topic)) >= goal);
    }
    async function cutOver(poller) {
      await flows();
      await poller.stop();
      await load.writes(100);
      await page.run(migrate);
      const relay = page.start(run);
      await flows();
      return relay;
    }

    let poller = startPoller(database, topic, mark, cleanUp);
    await page.run(init);
    let relay = await cutOver(poller);

    await relay.stop();
    await load.writes(100);
    await page.run(markSent.replace(marks.time.done, mark.done).replace(marks.time.waits, mark.waits));
    poller = startPoller(database, topic, mark, cleanUp);
    await page.run(remove);

    relay = await cutOver(poller);
    await load.stop();
    const waiting = `SELECT FROM ${copies} WHERE status <> 'PUBLISHED'`;
    await until('the relay has sent all', async () => (await database.query(waiting)).length === 0);
    await relay.stop();

    const events = await readEvents(topic);
    await expectWholeAndInOrder(database, events, ['former', 'relay', 'former', 'relay']);
    expect(events).toHaveLength(load.committed());
  },
);
