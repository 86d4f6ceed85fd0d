import { afterAll, beforeAll, describe } from 'vitest';
import { createDatabase } from '../../support/outbox.ts';
import { startPostgres } from '../../support/private-servers.ts';
import { databaseUrl } from '../../support/servers.ts';

type Define = (newDatabase: () => ReturnType<typeof createDatabase>, version: number) => void;

/** Defines the same tests for the oldest PostgreSQL that we support and for the newest. */
export const onEachVersion = (define: Define) => onVersions([14, 18], define);

/** For costly tests, whose SQL others try on both versions. Only `make matrix` runs them on the oldest too. */
export const onNewestVersion = (define: Define) => onVersions(process.env.ALL_VERSIONS ? [14, 18] : [18], define);

function onVersions(versions: number[], define: Define) {
  describe.each(versions)('PostgreSQL %i', (version) => {
    let own: Awaited<ReturnType<typeof startPostgres>> | undefined;
    beforeAll(async () => {
      if (version === 14) own = await startPostgres({ version, settings: { fsync: 'off' } });
    });
    afterAll(() => own?.close());
    define(() => createDatabase({ server: own?.url ?? databaseUrl }), version);
  });
}
