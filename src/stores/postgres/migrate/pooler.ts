import type pg from 'pg';
import { type Connect, isDirect } from '../connect.ts';

const backendOf = async (client: pg.Client): Promise<number> =>
  (await client.query('SELECT pg_backend_pid() AS pid')).rows[0].pid;

/**
 * Whether a pooler lends this client a server connection one transaction at a time. A migration's lock and settings
 * would then stay behind on connections that the application uses next. A pooler in session mode does no harm.
 */
export async function isPooledByTransaction(client: pg.Client, connect: Connect): Promise<boolean> {
  const backend = await backendOf(client);
  if (isDirect(client, backend)) return false;
  const other = await connect();
  try {
    for (let round = 0; round < 5; round++) {
      // Twice in a row, or a pooler that lends two connections in turn would give each client the same one every time.
      if ((await backendOf(client)) !== backend || (await backendOf(client)) !== backend) return true;
      if ((await backendOf(other)) === backend) return true;
    }
    return false;
  } finally {
    await other.end();
  }
}
