import type { OutboxRelay } from '../../../spec/schema.ts';
import { unless } from '../assumptions/catalog.ts';
import { captureRights } from '../capture/index.ts';
import { errorNumber } from '../errors.ts';
import { namesOf } from '../names.ts';
import type { Session } from '../server.ts';

const isRefusal = (error: unknown): boolean => errorNumber(error) !== undefined;

/**
 * Gives the relay's account what it needs, as far as the user that migrates may. The check that follows names each GRANT
 * that is still missing. TRIGGER is not needed to run, but without it MySQL hides the table's triggers from the checks.
 */
export async function grantToRelay(session: Session, account: string, resource: OutboxRelay): Promise<void> {
  const { table, state } = namesOf(resource.spec.database);
  const { mariadb, version } = session.flavour;
  // These would make an account that they do not know, with no password.
  if (mariadb || version < 80000)
    await session.query("SET SESSION sql_mode = CONCAT(@@sql_mode, ',NO_AUTO_CREATE_USER')");
  const own = [`SELECT, UPDATE, DELETE ON ${table}`, `TRIGGER ON ${table}`, `SELECT, UPDATE ON ${state}`];
  for (const rights of [...own, ...captureRights(resource)]) {
    await session.query(`GRANT ${rights} TO ${account}`).catch(unless(isRefusal));
  }
}
