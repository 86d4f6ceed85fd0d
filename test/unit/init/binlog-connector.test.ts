import { describe, expect, test } from 'vitest';
import { initForConnector } from '../../support/init.ts';

describe.for(['mysql.MySql', 'mariadb.MariaDb'])('a connector of the class %s', (name) => {
  const init = (settings = {}) =>
    initForConnector({
      'connector.class': `io.debezium.connector.${name}Connector`,
      'database.include.list': 'orders',
      'table.include.list': 'orders.outbox',
      ...settings,
    });

  test("puts the relay's table beside the outbox, and knows the usual settings", async () => {
    const { spec, unhonoured, stdout, stderr } = await init({
      'database.server.id': '184054',
      'schema.history.internal.kafka.topic': 'history',
      'include.schema.changes': 'false',
      'bigint.unsigned.handling.mode': 'long',
      'connect.keep.alive': 'true',
      'inconsistent.schema.handling.mode': 'warn',
      'snapshot.locking.mode': 'none',
    });
    expect(spec.database).toMatchObject({ schema: 'orders', table: 'outbox_relay_shop' });
    expect(spec.capture).toMatchObject({ schema: 'orders', table: 'outbox' });
    expect(unhonoured).toEqual([]);
    expect(stderr).not.toContain('narrow its table.include.list');
    expect(stdout).not.toMatch(/\brole\b|jsonb|sslmode|hunter2/);
  });

  test("is warned that it would read the relay's table", async () => {
    const wide = { 'connector.class': `${name.split('.')[1]}Connector`, 'table.include.list': '' };
    const warning = async (list) =>
      (await initForConnector({ ...wide, 'database.include.list': list }, { table: 'orders.outbox' })).stderr;
    expect(await warning('orders')).toContain('narrow its table.include.list');
    expect(await warning('other')).not.toContain('narrow its table.include.list');
  });

  test.for([
    ['verify_identity', {}, false],
    ['verify-full', {}, false],
    ['VERIFY_CA', undefined, true],
    ['required', undefined, true],
    ['trust', undefined, true],
    ['preferred', undefined, false],
    ['disabled', undefined, false],
  ])('with database.ssl.mode %s is no less safe', async ([mode, tls, isTold]) => {
    const { spec, stderr } = await init({ 'database.ssl.mode': mode });
    expect([spec.database.tls, stderr.includes('Give the URL an ssl-mode')]).toEqual([tls, isTold]);
  });

  test('has its stores of certificates named, and not their passwords', async () => {
    const { unhonoured, stdout } = await init({
      'database.ssl.truststore': '/etc/trust.jks',
      'database.ssl.truststore.password': 'MARKER',
      'gtid.source.includes': 'abc',
    });
    expect(unhonoured).toEqual(['database.ssl.truststore', 'gtid.source.includes']);
    expect(stdout).not.toContain('MARKER');
  });
});
