import { createHash } from 'node:crypto';
import pg from 'pg';

/** The SQL names of one outbox, quoted. Tables and the sequence are qualified by schema; indexes are not. */
export interface Names {
  readonly schema: string;
  readonly table: string;
  /** One row: schema version, owner and lease. */
  readonly state: string;
  readonly sequence: string;
  /** The bare name of one of our indexes or constraints, unquoted. */
  readonly derive: (suffix: string) => string;
}

const maxIdentifierBytes = 63;

export function namesOf(database: { readonly schema: string; readonly table: string }): Names {
  const schema = pg.escapeIdentifier(database.schema);
  const qualify = (name: string): string => `${schema}.${pg.escapeIdentifier(name)}`;
  const derive = (suffix: string): string => {
    const name = `${database.table}_${suffix}`;
    if (Buffer.byteLength(name) <= maxIdentifierBytes) return name;
    // PostgreSQL would cut the name short, and two of them could then collide.
    return `outbox_${createHash('sha256').update(database.table).digest('hex').slice(0, 16)}_${suffix}`;
  };
  return {
    schema,
    table: qualify(database.table),
    state: qualify(derive('relay_state')),
    sequence: qualify(derive('relay_seq')),
    derive,
  };
}
