import { hashOf } from '../../spec/hash.ts';
import { literal, quote } from './sql.ts';

/** The SQL names of one outbox. */
export interface Names {
  /** Quoted, and qualified unless it is in the URL's database. */
  readonly table: string;
  /** One row: schema version, owner and lease. */
  readonly state: string;
  /** An SQL expression for the name of its database, as information_schema has it. */
  readonly schemaValue: string;
  readonly bareTable: string;
  /** The bare name of another object of this outbox, unquoted. */
  readonly derive: (suffix: string) => string;
  /** Quotes a bare name, as `table` is. */
  readonly qualify: (name: string) => string;
}

const maxIdentifierLength = 64;

/** The default schema, `public`, stands for the URL's database. */
export function namesOf({ schema, table }: { readonly schema: string; readonly table: string }): Names {
  const isDefault = schema === 'public';
  const qualify = (name: string): string => (isDefault ? quote(name) : `${quote(schema)}.${quote(name)}`);
  const derive = (suffix: string): string => {
    const name = `${table}_${suffix}`;
    return name.length <= maxIdentifierLength ? name : `outbox_${hashOf(table, 16)}_${suffix}`;
  };
  return {
    table: qualify(table),
    state: qualify(derive('relay_state')),
    schemaValue: isDefault ? 'DATABASE()' : literal(schema),
    bareTable: table,
    derive,
    qualify,
  };
}

/** SQL for the name of one of an outbox's advisory locks. Those are shared by the whole server, and short. */
export const lockName = (names: Names, purpose: 'claim' | 'migrate' | 'replay' | 'backfill'): string =>
  `CONCAT('outbox-relay ${purpose} ', LEFT(SHA2(CONCAT(HEX(CONVERT(${names.schemaValue} USING utf8mb4)), '.', ${literal(names.bareTable)}), 256), 32))`;
