import type { Names } from '../names.ts';
import type { Queryable } from '../queryable.ts';

export interface Column {
  /** As `pg_type` names it, such as `int8`. */
  readonly type: string;
  readonly declared: string;
  readonly generated: boolean;
  readonly notNull: boolean;
}

/** What PostgreSQL's catalog says of an outbox. The names of other objects are quoted. */
export interface Catalog {
  readonly oid: string;
  readonly kind: string;
  readonly unlogged: boolean;
  readonly encoding: string;
  readonly hasState: boolean;
  /** The tables that it inherits from or is a partition of, and those that inherit from it. */
  readonly parents: readonly string[];
  readonly children: readonly string[];
  readonly isPartition: boolean;
  /** These four flags of `pg_class` are set at once, but the first three may stay set after their cause has gone. */
  readonly mayHaveChildren: boolean;
  readonly mayHaveRules: boolean;
  readonly mayHaveTriggers: boolean;
  readonly rowSecurity: boolean;
  readonly updateRules: readonly string[];
  readonly updateTriggers: readonly string[];
  readonly columns: Readonly<Record<string, Column>>;
  readonly constraints: readonly string[];
  /** A unique index on `event_id` alone. */
  readonly key: { readonly index: string; readonly primary: boolean } | null;
  readonly replicaIdentity: string;
  readonly hasPublications: boolean;
  readonly sequence: {
    /** The other table that it belongs to, if it does. */
    readonly ownedElsewhere: string | null;
    readonly isDefault: boolean;
    readonly cached: boolean;
    readonly descends: boolean;
  } | null;
}

/** These three are about the row `c` of `pg_class`. */
export const childrenOf = 'FROM pg_inherits WHERE inhparent = c.oid';
export const updateRulesOf = "FROM pg_rewrite WHERE ev_class = c.oid AND ev_type = '2' AND ev_enabled <> 'D'";
/** The bit 16 of `tgtype` stands for UPDATE. */
export const updateTriggersOf =
  "FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgtype & 16 <> 0 AND tgenabled <> 'D'";

const statement = `
  SELECT c.oid::text, c.relkind::text AS kind, c.relpersistence <> 'p' AS unlogged,
    current_setting('server_encoding') AS encoding, to_regclass($2) IS NOT NULL AS "hasState",
    ARRAY(SELECT inhparent::regclass::text FROM pg_inherits WHERE inhrelid = c.oid) AS parents,
    ARRAY(SELECT inhrelid::regclass::text ${childrenOf} ORDER BY 1 LIMIT 5) AS children,
    c.relispartition AS "isPartition", c.relhassubclass AS "mayHaveChildren", c.relhasrules AS "mayHaveRules",
    c.relhastriggers AS "mayHaveTriggers", c.relrowsecurity AS "rowSecurity",
    ARRAY(SELECT quote_ident(rulename) ${updateRulesOf} ORDER BY 1) AS "updateRules",
    ARRAY(SELECT quote_ident(tgname) ${updateTriggersOf} ORDER BY 1) AS "updateTriggers",
    (SELECT coalesce(json_object_agg(attname, json_build_object(
       'type', (SELECT typname FROM pg_type WHERE oid = atttypid), 'declared', format_type(atttypid, atttypmod),
       'generated', attgenerated <> '', 'notNull', attnotnull)), '{}')
     FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS columns,
    ARRAY(SELECT conname::text FROM pg_constraint WHERE conrelid = c.oid AND contype = 'c') AS constraints,
    (SELECT json_build_object('index', (SELECT quote_ident(relname) FROM pg_class WHERE oid = indexrelid), 'primary', indisprimary)
     FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
     WHERE indrelid = c.oid AND attname = 'event_id' AND indisunique AND indisvalid AND indnkeyatts = 1 AND indpred IS NULL
     ORDER BY indisprimary DESC LIMIT 1) AS key,
    c.relreplident::text AS "replicaIdentity", EXISTS (SELECT FROM pg_publication) AS "hasPublications",
    (SELECT json_build_object(
       'ownedElsewhere', (
         SELECT refobjid::regclass::text FROM pg_depend
         WHERE classid = 'pg_class'::regclass AND objid = seqrelid AND refclassid = classid AND deptype = 'a' AND refobjid <> c.oid),
       'isDefault', EXISTS (
         SELECT FROM pg_attribute JOIN pg_attrdef d ON adrelid = attrelid AND adnum = attnum
         JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid
         WHERE attrelid = c.oid AND attname = 'relay_seq' AND refclassid = 'pg_class'::regclass AND refobjid = seqrelid),
       'cached', seqcache > 1, 'descends', seqincrement < 0)
     FROM pg_sequence WHERE seqrelid = to_regclass($3)) AS sequence
  FROM pg_class c WHERE c.oid = to_regclass($1)`;

/** Undefined if nothing has the table's name. It takes no lock, and needs no right but USAGE on the schema. */
export async function readCatalog(client: Queryable, names: Names): Promise<Catalog | undefined> {
  return (await client.query(statement, [names.table, names.state, names.sequence])).rows[0] as Catalog | undefined;
}
