import { partsOf, type Reference } from '../../../spec/capture-template.ts';
import { literal } from '../sql.ts';
import { asBytes, asText, blob, type Column, epoch, holdsBytes, isUtf8 } from './cells.ts';
import { named } from './plan.ts';

/** Where a mapping's SQL runs: in the trigger, or in a query. */
export interface Scope {
  cell(column: Column): string;
  /** SQL for whether the column is still what the plan says. Without this, it is. */
  readable?(column: Column): string;
  /** Gives SQL that stands for the expression, so that a trigger works it out once. */
  bind?(type: string, sql: string): string;
  /** The copy's key, and the time of the insert. */
  readonly eventId: string;
  readonly written: string;
}

/** If `when` holds, the row cannot be mapped. */
export interface Fault {
  readonly when: string;
  readonly blame: string;
  readonly why: string;
}

const isoPattern =
  '^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)? ?(Z|[-+][01][0-9](:?[0-5][0-9])?)?)?$';

/**
 * Writes the SQL that reads values from cells. Each expression tests its input, and none relies on an error, which the
 * session's mode or an IGNORE may turn into a warning.
 */
export class Reader {
  readonly faults: Fault[] = [];
  readonly #scope: Scope;
  readonly #columns: readonly Column[];
  readonly #bound = new Map<string, string>();

  constructor(scope: Scope, columns: readonly Column[]) {
    this.#scope = scope;
    this.#columns = columns;
  }

  bind(type: string, sql: string): string {
    if (!this.#bound.has(sql)) this.#bound.set(sql, this.#scope.bind?.(type, sql) ?? `(${sql})`);
    return this.#bound.get(sql) as string;
  }

  fail(blame: string, when: string, why: string): void {
    if (!this.faults.some((fault) => fault.when === when)) this.faults.push({ blame, when, why });
  }

  column(name: string): Column {
    return named(this.#columns, name) as Column;
  }

  cell(name: string): string {
    return this.#scope.cell(this.column(name));
  }

  /** NULL if any part is. Where the fields are `needed`, JSON that lacks one is a fault. */
  template(blame: string, text: string, needed: boolean): string {
    const present: string[] = [];
    const parts = partsOf(text).map((part) => {
      if (typeof part === 'string') return blob(part);
      const value = part.fields.length > 0 ? this.#field(blame, part, needed) : this.#text(blame, part.column);
      present.push(`${part.fields.length > 0 ? value : this.cell(part.column)} IS NOT NULL`);
      return value;
    });
    return this.whole(blame, parts.length > 1 ? `CONCAT(${parts.join(', ')})` : `${parts[0]}`, present);
  }

  /** A function whose result would be too long gives NULL. */
  whole(blame: string, sql: string, present: readonly string[]): string {
    if (/^[\w.]+$/.test(sql)) return sql;
    const value = this.bind('LONGBLOB', sql);
    this.fail(
      blame,
      [`${value} IS NULL`, ...present].join(' AND '),
      "it is longer than the server's max_allowed_packet",
    );
    return value;
  }

  /** SQL for whether the column holds JSON. Anything else but NULL or nothing is a fault. */
  isJson(blame: string, name: string): string {
    const cell = this.cell(name);
    const isText = holdsBytes(this.column(name).kind) ? isUtf8(cell) : 'TRUE';
    const valid = this.bind('INT', `IF(${isText}, JSON_VALID(${asText(cell)}), FALSE)`);
    this.fail(blame, `LENGTH(${cell}) > 0 AND ${valid} IS NOT TRUE`, 'a value is not valid JSON');
    return valid;
  }

  time(blame: string, name: string, zone: string): string {
    const { kind } = this.column(name);
    const cell = this.cell(name);
    const text = this.bind('VARCHAR(64) CHARACTER SET latin1', `CONVERT(LEFT(${cell}, 64) USING latin1)`);
    const inZone = (time: string): string => {
      if (zone === 'UTC' || kind === 'instant') return time;
      // The server converts no time outside the range of a TIMESTAMP, and does not say so.
      const isConverted = `CONVERT_TZ(${time}, '+00:00', '+01:00') <> ${time}`;
      return `IF(${isConverted}, CONVERT_TZ(${time}, ${literal(zone)}, '+00:00'), NULL)`;
    };
    const readings: string[] = [];
    if (kind === 'time' || kind === 'instant') readings.push(`WHEN TRUE THEN ${inZone(this.#calendar(text))}`);
    else {
      // From 1973 to 5138, a number's size tells seconds, milliseconds, microseconds and nanoseconds apart.
      const number = `CAST(${text} AS DECIMAL(40, 9))`;
      const scale = `CASE WHEN ${number} < 1e11 THEN 1000000 WHEN ${number} < 1e14 THEN 1000 WHEN ${number} < 1e17 THEN 1 ELSE 0.001 END`;
      const since = `${epoch} + INTERVAL CAST(FLOOR(${number} * ${scale}) AS SIGNED) MICROSECOND`;
      readings.push(
        `WHEN ${text} REGEXP '^[0-9]+([.][0-9]+)?(e[+]?[0-9]+)?$' THEN IF(${number} < 1e20, ${since}, NULL)`,
      );
    }
    if (kind === 'text') {
      const at = (mark: string): string => `NULLIF(LOCATE('${mark}', UPPER(${text}), 12), 0)`;
      const end = this.bind('INT', `COALESCE(${['Z', '+', '-'].map(at).join(', ')}, 65)`);
      const local = this.#calendar(`REPLACE(UPPER(RTRIM(LEFT(${text}, LEAST(${end} - 1, 26)))), 'T', ' ')`);
      const offset = `CAST(RPAD(REPLACE(SUBSTRING(${text}, ${end} + 1), ':', ''), 4, '0') AS SIGNED)`;
      const minutes = `IF(SUBSTRING(${text}, ${end}, 1) = '-', -1, 1) * (${offset} DIV 100 * 60 + ${offset} MOD 100)`;
      const utc = `IF(${end} = 65, ${inZone(local)}, ${local} - INTERVAL ${minutes} MINUTE)`;
      readings.push(`WHEN ${text} REGEXP '${isoPattern}' THEN ${utc}`);
    }
    const time = this.bind('DATETIME(6)', `CASE ${readings.join(' ')} END`);
    const why = 'it is neither an ISO 8601 time nor a number since 1970, or it is out of range';
    this.fail(blame, `${cell} IS NOT NULL AND (${time} >= TIMESTAMP '0001-01-01 00:00:00') IS NOT TRUE`, why);
    return time;
  }

  /** The addition makes NULL of a date with a zero in it, and under some `sql_mode` March of the 30th of February. */
  #calendar(text: string): string {
    const time = `CAST(${text} AS DATETIME(6)) + INTERVAL 0 SECOND`;
    return this.bind('DATETIME(6)', `IF(DAY(${time}) = CAST(SUBSTRING(${text}, 9, 2) AS SIGNED), ${time}, NULL)`);
  }

  #text(blame: string, name: string): string {
    const { kind } = this.column(name);
    const cell = this.cell(name);
    if (kind === 'uuid') {
      this.fail(blame, `LENGTH(${cell}) <> 16`, 'a UUID does not have 16 bytes');
      return asBytes([9, 14, 19, 24].reduce((hex, at) => `INSERT(${hex}, ${at}, 0, '-')`, `LOWER(HEX(${cell}))`));
    }
    if (kind !== 'bytes') return cell;
    // A key's bytes choose the partition, so they are not turned into hexadecimal.
    if (blame !== 'key') return asBytes(`LOWER(HEX(${cell}))`);
    this.fail(blame, `NOT (${isUtf8(cell)})`, 'its bytes are not UTF-8');
    return `IF(${isUtf8(cell)}, ${cell}, NULL)`;
  }

  #field(blame: string, { column, fields }: Reference, needed: boolean): string {
    const cell = this.cell(column);
    const member = (field: string): string => `.${JSON.stringify(field)}`;
    const element = (field: string): string => (/^\d{1,9}$/.test(field) ? `[${field}]` : member(field));
    const paths = new Set([member, element].map((step) => `$${fields.map(step).join('')}`));
    const found = [...paths].map((path) => asBytes(asText(`JSON_EXTRACT(${asText(cell)}, ${literal(path)})`)));
    const json = this.bind('LONGBLOB', `IF(${this.isJson(blame, column)}, COALESCE(${found.join(', ')}), NULL)`);
    if (needed) {
      this.fail(blame, `${json} IS NULL`, `the JSON has no field ${fields.join('.')}`);
      const isRewritten = `LEFT(${json}, 1) BETWEEN '-' AND '9' AND LOCATE(${json}, ${cell}) = 0`;
      this.fail(blame, isRewritten, 'the server would round or rewrite its number');
    }
    return this.bind('LONGBLOB', asBytes(`JSON_UNQUOTE(${asText(`NULLIF(${json}, ${blob('null')})`)})`));
  }
}
