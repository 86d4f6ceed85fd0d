import { messageOf } from '../../../spec/errors.ts';
import { errorNumber } from '../errors.ts';
import type { Session } from '../server.ts';
import type { StepOptions } from './steps.ts';

/**
 * Gives the relay's account what it needs, if the user that migrates may. Otherwise the check that follows names the
 * GRANT. TRIGGER is not needed to run, but without it MySQL hides the table's triggers from the relay's checks.
 */
export async function grantToRelay(session: Session, account: string, { names, onProgress }: StepOptions): Promise<void> {
  const { mariadb, version } = session.flavour;
  // These would make an account that they do not know, with no password.
  if (mariadb || version < 80000) await session.query("SET SESSION sql_mode = CONCAT(@@sql_mode, ',NO_AUTO_CREATE_USER')");
  for (const rights of [`SELECT, UPDATE, DELETE ON ${names.table}`, `SELECT, UPDATE ON ${names.state}`, `TRIGGER ON ${names.table}`]) {
    await session.query(`GRANT ${rights} TO ${account}`).then(
      () => onProgress?.(`granted ${rights} to ${account}`),
      (error) => {
        if (errorNumber(error) === undefined) throw error;
        onProgress?.(`could not grant ${rights} to ${account}: ${messageOf(error)}`);
      },
    );
  }
}
