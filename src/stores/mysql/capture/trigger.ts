import { now, quote } from '../sql.ts';
import { blob, type Column, cellIn, cellOf, holdsBytes, isBinary, labelsOf, printOf } from './cells.ts';
import { into, keptColumns, keptCopy, listOf, mappedCopy } from './copies.ts';
import { columnsRead, mappingOf, refusedByServer, type Values } from './mapping.ts';
import type { CaptureNames } from './names.ts';
import type { Plan } from './plan.ts';
import type { Scope } from './reader.ts';

// A trigger calls no routine, since mysqldump takes triggers and leaves routines out unless it is told otherwise. No
// handler encloses a write, so a copy that cannot be stored fails the application's statement.

/** What a trigger keeps from the session that makes it. Where a value is wrong, a function is to give NULL. */
export const triggerMode = "SET SESSION sql_mode = 'NO_ENGINE_SUBSTITUTION'";

const whileColumnsMayBeGone = (statements: string, more = ''): string => `BEGIN
      DECLARE CONTINUE HANDLER FOR 1054${more} BEGIN END;
      ${statements}
    END;`;

const printIn = (row: string, columns: readonly Column[]): string =>
  printOf(columns.map((column) => cellIn(row, column)));

/** While a backfill runs, this follows each row whose print changes. */
export const trailBody = ({ trail }: CaptureNames, trailed: readonly Column[]): string => `BEGIN
    DECLARE v_former, v_print BINARY(32);
    ${whileColumnsMayBeGone(`SET v_former = ${printIn('OLD', trailed)}, v_print = ${printIn('NEW', trailed)};`)}
    IF v_former <> v_print THEN
      INSERT INTO ${trail} (former, print) VALUES (v_former, v_print);
    END IF;
END`;

function isAsPlanned(plan: Plan, column: Column): string {
  const value = `NEW.${quote(column.name)}`;
  const same = `${isBinary(value)} = ${holdsBytes(column.kind) || column.kind === 'bit'}`;
  if (column.kind !== 'enum' || !plan.capture.where?.some((each) => each.column === column.name)) return same;
  // A label that was renamed would merely not match, and its event would be dropped.
  return `${same} AND (${cellIn('NEW', column)} IN (${labelsOf(column).map(blob).join(', ')})) IS NOT FALSE`;
}

/** A renamed column has no name in NEW, but the stored row has it in its old place. */
function readByPlace({ columns, key }: Plan, source: string): string {
  const visible = columns.flatMap((column, index) => (column.invisible ? [] : [{ column, index }]));
  const typeOf = ({ kind }: Column): string =>
    kind === 'instant'
      ? 'TIMESTAMP(6)'
      : kind === 'bit'
        ? 'BIT(64)'
        : holdsBytes(kind)
          ? 'LONGBLOB'
          : 'LONGTEXT CHARACTER SET utf8mb4';
  const isOwnRow = key.map((name) => `r.${quote(name)} = NEW.${quote(name)}`).join(' AND ');
  const select = `SELECT TRUE, r.* INTO v_found, ${visible.map(({ index }) => `p${index}`).join(', ')}
      FROM ${source} r FORCE INDEX (PRIMARY) WHERE ${isOwnRow};`;
  const take = visible.map(
    ({ column, index }) =>
      `IF v_found AND m${index} IS NULL THEN SET c${index} = ${cellOf(`p${index}`, column.kind)}, g${index} = 2; END IF;`,
  );
  // The table may have another name, another key or more columns by now.
  return `IF ${visible.map(({ index }) => `m${index} IS NULL`).join(' OR ')} THEN BEGIN
      DECLARE v_found INT;
      ${visible.map(({ column, index }) => `DECLARE p${index} ${typeOf(column)};`).join(' ')}
      ${whileColumnsMayBeGone(select, ', 1142, 1146, 1172, 1176, 1222, 1412, NOT FOUND')}
      ${take.join('\n      ')}
    END; END IF;`;
}

/** The code that copies the row NEW. `trailed` are the columns by which a backfill tells rows apart. */
export function copyBody(plan: Plan, names: CaptureNames, source: string, trailed?: readonly Column[]): string {
  const { columns } = plan;
  const at = (column: Column): number => columns.findIndex(({ name }) => name === column.name);
  const [declared, steps]: [string[], string[]] = [[], []];
  const scope: Scope = {
    cell: (column) => `c${at(column)}`,
    readable: (column) => `m${at(column)}`,
    bind(type, sql) {
      const name = `v${declared.length}`;
      declared.push(`DECLARE ${name} ${type};`);
      steps.push(`SET ${name} = ${sql};`);
      return name;
    },
    eventId: 'v_id',
    written: now,
  };
  const mapping = mappingOf(plan, scope);
  const read = columnsRead(plan);
  const unread = columns.filter((column) => !read.includes(column));
  const variables = (prefix: string, some: readonly Column[]): string =>
    some.map((each) => `${prefix}${at(each)}`).join(', ');
  const declareCells = (some: readonly Column[]): string =>
    some.length > 0 ? `DECLARE ${variables('c', some)} LONGBLOB; DECLARE ${variables('m', some)} INT;` : '';
  const readCells = (some: readonly Column[]): string =>
    whileColumnsMayBeGone(
      some
        .map((each) => `SET c${at(each)} = ${cellIn('NEW', each)}; SET m${at(each)} = ${isAsPlanned(plan, each)};`)
        .join('\n      '),
    );
  const store = (values: Values): string => `${into(names.table, values)} VALUES (${listOf(values)});`;
  const keepCell = (column: Column, index: number): string =>
    `(v_id, ${blob(column.name)}, ${index}, IF(m${index} IS NULL, IFNULL(g${index}, 0), 1), c${index})`;
  const follow = `${whileColumnsMayBeGone(`SET v_print = ${printIn('NEW', trailed ?? [])};`)}
    INSERT INTO ${names.trail} (print) VALUES (v_print);`;

  return `BEGIN
    DECLARE v_id CHAR(36) CHARACTER SET ascii DEFAULT UUID();
    DECLARE v_wanted, v_refused INT;
    DECLARE v_print BINARY(32);
    DECLARE v_fault BLOB;
    ${declareCells(read)}
    ${declared.join(' ')}
    ${trailed ? follow : ''}
    ${readCells(read)}
    SET v_wanted = ${mapping.wanted};
    IF v_wanted THEN
    BEGIN
      DECLARE CONTINUE HANDLER FOR SQLEXCEPTION SET v_refused = TRUE;
      ${steps.join('\n      ')}
      SET v_fault = ${mapping.fault};
    END;
    IF v_fault IS NULL AND v_refused IS NULL THEN
    ${store(mappedCopy(scope, mapping))}
    ELSE BEGIN
    DECLARE ${variables('g', columns)} INT;
    ${declareCells(unread)}
    ${readCells(unread)}
    ${plan.key.length > 0 ? readByPlace(plan, source) : ''}
    INSERT INTO ${names.kept} (${keptColumns}) VALUES ${columns.map(keepCell).join(',\n      ')};
    ${store(keptCopy(scope, mapping, `IF(v_refused, ${blob(refusedByServer)}, v_fault)`, columns))}
    END; END IF;
    END IF;
  END`;
}

/**
 * A trigger cannot be replaced in one step. So the new one is put ahead of the old, which is then dropped, and in
 * between it tells the old one of each row that it has copied.
 */
export function takingOver(body: string, tag: string, name: string, former: string | undefined): string {
  return `IF @${tag} <=> '${name}' THEN SET @${tag} = NULL; ELSE
  ${former ? `SET @${tag} = ${blob(former)};` : ''}
  ${body};
END IF`;
}
