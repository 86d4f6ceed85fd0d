import { readManifest } from '../../../src/cli/manifest.ts';
import { captureSteps } from '../../../src/stores/postgres/capture/install.ts';
import { migrate } from '../../../src/stores/postgres/migrate/apply.ts';
import { namesOf } from '../../../src/stores/postgres/names.ts';

/** Migrates up to the backfill, as a migration does that is killed just before it. */
export async function installOnly(outbox) {
  const resource = await readManifest({ file: outbox.file });
  const { before, after } = captureSteps(resource);
  const { database, ordering } = resource.spec;
  const upTo = after.findIndex(({ title }) => title.startsWith('backfill'));
  await migrate(await outbox.connect(), {
    names: namesOf(database),
    ordering,
    capture: { before, after: after.slice(0, upTo) },
  });
}
