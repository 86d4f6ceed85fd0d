import { afterAll, beforeAll, describe } from 'vitest';
import { createDatabase } from '../../support/outbox.ts';
import { startPostgres } from '../../support/private-servers.ts';
import { databaseUrl } from '../../support/servers.ts';

/** Defines the same tests for the oldest PostgreSQL that we support and for the newest. */
export function onEachVersion(define: (newDatabase: () => ReturnType<typeof createDatabase>, version: number) => void) {
  describe.each([14, 18])('PostgreSQL %i', (version) => {
    let own: Awaited<ReturnType<typeof startPostgres>> | undefined;
    beforeAll(async () => {
      if (version === 14) own = await startPostgres({ version, settings: { fsync: 'off' } });
    });
    afterAll(() => own?.close());
    define(() => createDatabase({ server: own?.url ?? databaseUrl }), version);
  });
}
