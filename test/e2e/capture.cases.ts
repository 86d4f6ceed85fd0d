import { readFileSync } from 'node:fs';
import { describe, test } from 'vitest';
import { parse } from 'yaml';
import { readTopic } from '../support/kcat.ts';
import { runProcess } from '../support/process.ts';
import { repositoryRoot } from '../support/tools.ts';
import { until } from '../support/until.ts';
import { createApplication, kubectl, namespace, setSecret } from './cluster.ts';

const read = (file: string) => readFileSync(repositoryRoot + file, 'utf8');

describe.concurrent('a capture', () => {
  test("of Debezium's table sends rows that are deleted at once, and outlives its resource", async (context) => {
    const { expect } = context;
    const app = await createApplication('captured', context);
    await setSecret('captured-db', { uri: app.url });
    await app.query(`CREATE TABLE outbox (
      id uuid PRIMARY KEY, aggregatetype text NOT NULL, aggregateid text NOT NULL, type text NOT NULL, payload jsonb)`);
    const { capture, routing, database } = parse(read('examples/capture.yaml')).spec;
    const spec = { capture, routing, database: { ...database, urlSecretRef: { name: 'captured-db', key: 'uri' } } };
    const write = (n: number) =>
      app.query(
        `INSERT INTO outbox VALUES (gen_random_uuid(), '${app.topic}', '42', 'Placed', '${n}'); DELETE FROM outbox`,
      );
    const copies = () => app.query('SELECT status FROM outbox_relay.outbox_event');
    const sent = (rows: number) =>
      until(
        `${rows} are sent`,
        async () => (await copies()).filter(({ status }) => status === 'PUBLISHED').length === rows,
      );

    await app.apply(spec);
    await app.reaches('Relaying');
    await write(1);
    await app.change({ capture: { payload: 'paylod' } });
    await app.reaches('MigrationFailed', { saying: 'paylod' });
    await write(2);
    await sent(2);

    await kubectl(['delete', 'outboxrelay/captured', '--cascade=foreground']);
    await write(3);
    await app.apply(spec);
    await sent(3);
    const records = await readTopic(`outbox.event.${app.topic}`);
    expect(records.map(({ key, value }) => `${key} ${value}`)).toEqual(['42 1', '42 2', '42 3']);

    await app.change({ capture: null });
    await app.reaches('MigrationFailed', { saying: 'outboxrelay.dev/remove-capture' });
    const [, removal] = /```sh\n(kubectl patch[^`]*remove-capture[^`]*)```/.exec(read('docs/operator.md'));
    const script = removal.replaceAll('orders', 'captured').replaceAll('kubectl', `kubectl -n ${namespace}`);
    await runProcess('bash', ['-ec', script]);
    await write(4);
    expect(await copies()).toHaveLength(3);
  });
});
