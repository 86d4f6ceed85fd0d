import pg from 'pg';
import { SchemaFault } from '../../../outbox/driver.ts';
import { statuses } from '../../../outbox/store.ts';
import { describeDatabaseError, replicationRefusal } from '../errors.ts';
import type { Names } from '../names.ts';
import type { Queryable } from '../queryable.ts';
import type { Catalog } from './catalog.ts';

const mismatch = (problem: string, fix: string): SchemaFault => new SchemaFault('SchemaMismatch', problem, fix);

/** What would keep a row's outcome from being recorded on that row alone, and for good. */
export function updateFaults({ table }: Names, { unlogged, updateRules, key }: Catalog): SchemaFault[] {
  return [
    unlogged && mismatch(`${table} is unlogged, so a crash would empty it`, `ALTER TABLE ${table} SET LOGGED;`),
    ...updateRules.map((rule) =>
      mismatch(`rule ${rule} rewrites the updates of ${table}`, `DROP RULE ${rule} ON ${table};`),
    ),
    !key &&
      mismatch(
        `column event_id of ${table} has no unique index, so one outcome could mark two events`,
        `ALTER TABLE ${table} ADD PRIMARY KEY (event_id);`,
      ),
  ].filter((fault) => !!fault);
}

/** Rows that are written meanwhile get numbers out of order, so the waiting rows must be numbered again. */
export class NumberingFault extends SchemaFault {
  constructor(problem: string, fix: string) {
    super('SchemaMismatch', problem, fix);
  }
}

const filled = ['event_id', 'aggregate_id', 'event_type', 'occurred_at', 'status'];

/** What would let in a row that has the wrong place in the order, or none. */
export function orderFaults(names: Names, catalog: Catalog, runMigrate: string): SchemaFault[] {
  const { table, sequence } = names;
  const lacks = (kind: string): boolean => !catalog.constraints.includes(names.derive(`relay_${kind}`));
  const named = (kind: string): string => pg.escapeIdentifier(names.derive(`relay_${kind}`));
  const nullable = lacks('filled') ? filled.filter((name) => !catalog.columns[name]?.notNull) : [];
  return [
    !catalog.sequence?.isDefault &&
      new NumberingFault(
        `column relay_seq of ${table} does not draw from ${sequence}, so new events have no place in the order`,
        `ALTER TABLE ${table} ALTER relay_seq SET DEFAULT nextval(${pg.escapeLiteral(sequence).trim()});`,
      ),
    catalog.sequence?.cached &&
      new NumberingFault(
        `sequence ${sequence} is cached, so sessions draw numbers out of order`,
        `ALTER SEQUENCE ${sequence} CACHE 1;`,
      ),
    catalog.sequence?.descends &&
      new NumberingFault(
        `sequence ${sequence} counts down, so new events sort before old ones`,
        `ALTER SEQUENCE ${sequence} INCREMENT 1;`,
      ),
    lacks('numbered') &&
      mismatch(`constraint ${named('numbered')} is missing, so an event can be written with no place`, runMigrate),
    lacks('status') &&
      mismatch(
        `constraint ${named('status')} is missing, so an event can be written with a status that no relay looks for`,
        `ALTER TABLE ${table} ADD CONSTRAINT ${named('status')} CHECK (status IN ('${statuses.join("', '")}'));`,
      ),
    nullable.length > 0 &&
      mismatch(
        `${table} allows NULL in ${nullable.join(', ')}, and no relay would find such an event`,
        `ALTER TABLE ${table} ${nullable.map((name) => `ALTER ${name} SET NOT NULL`).join(', ')};`,
      ),
  ].filter((fault) => !!fault);
}

/**
 * A publication refuses all updates of a table whose replica identity does not suit it. The rules differ by version,
 * so the server is asked: EXPLAIN applies them, and runs nothing. It needs the right to update.
 */
export async function checkReplicaIdentity(client: Queryable, { table }: Names, catalog: Catalog): Promise<void> {
  if (!catalog.hasPublications) return;
  try {
    await client.query(`EXPLAIN UPDATE ${table} SET attempt_count = 0 WHERE false`);
  } catch (error) {
    const cause = describeDatabaseError(error);
    if (!cause.startsWith(replicationRefusal)) throw error;
    throw mismatch(cause, identityMend(table, catalog));
  }
}

function identityMend(table: string, { key, replicaIdentity }: Catalog): string {
  if (key && !key.primary && replicaIdentity !== 'i') {
    return `ALTER TABLE ${table} ALTER event_id SET NOT NULL, REPLICA IDENTITY USING INDEX ${key.index};`;
  }
  if (key?.primary && replicaIdentity !== 'd') return `ALTER TABLE ${table} REPLICA IDENTITY DEFAULT;`;
  return "take the table out of that publication, or have it publish only inserts: ALTER PUBLICATION name SET (publish = 'insert');";
}
