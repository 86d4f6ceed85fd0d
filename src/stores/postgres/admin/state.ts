import type { Ownership } from '../../../outbox/admin-store.ts';
import type { Admin } from './session.ts';
import { timeText } from './sql.ts';

export async function readOwnership({ session, names }: Admin): Promise<Ownership> {
  const { rows } = await session.query(
    `SELECT owner, CASE WHEN lease_holder IS NOT NULL AND lease_expires_at > clock_timestamp()
       THEN json_build_object('holder', lease_holder, 'expiresAt', ${timeText('lease_expires_at')}) END AS lease
     FROM ${names.state}`,
  );
  return rows[0] as Ownership;
}
