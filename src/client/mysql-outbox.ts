import type { Write } from './dialect.ts';
import { invalid, text } from './fields.ts';
import { insertOf, type Row, type Time } from './insert.ts';
import { qualifiedName, syntax, utc } from './mysql-syntax.ts';
import { writeInTransaction } from './mysql-transaction.ts';

// With the widest row this stays under 65,535 parameters, the most that a prepared statement has.
const rowsPerStatement = 1000;
// With base64 and the SQL around it, this stays under the smallest default of max_allowed_packet, 4 MiB.
const bytesPerStatement = 1024 * 1024;

export function outbox(schema: string, name: string): Write {
  const table = qualifiedName(schema, name);
  return async (tx, rows) => {
    for (const part of statementsOf(rows)) {
      const { text, values } = insertOf(table, part, syntax);
      await writeInTransaction(tx, table, text, values);
    }
  };
}

function statementsOf(rows: readonly Row[]): Row[][] {
  const parts: Row[][] = [];
  let room = 0;
  for (const row of rows) {
    const size = sizeOf(row);
    if (size > room || parts.at(-1)?.length === rowsPerStatement) {
      parts.push([]);
      room = bytesPerStatement;
    }
    parts.at(-1)?.push(row);
    room -= size;
  }
  return parts;
}

const sizeOf = (row: Row): number =>
  Object.values(row).reduce<number>(
    (sum, cell) => sum + (typeof cell === 'string' || ArrayBuffer.isView(cell) ? Buffer.byteLength(cell) : 0),
    0,
  );

const maxAggregateIdLength = 700;

const integers = [
  ['envelopeVersion', 'envelope_version', 32],
  ['payloadVersion', 'payload_version', 32],
  ['aggregateSequence', 'aggregate_sequence', 64],
  ['eventIndex', 'event_index', 32],
] as const;

const times = [
  ['occurredAt', 'occurred_at'],
  ['publishAt', 'next_attempt_at'],
] as const;

/** Refuses what does not fit its column. Unless a session is strict, the server would store something else. */
export function checkRow(row: Row): void {
  text('aggregateId', row.aggregate_id, maxAggregateIdLength);
  for (const [field, column, bits] of integers) {
    const value = BigInt((row[column] as string | undefined) ?? 0);
    if (BigInt.asIntN(bits, value) !== value) throw invalid(field, `must fit in a signed integer of ${bits} bits`);
  }
  for (const [field, column] of times) {
    const { at } = row[column] as Time;
    if (at !== undefined && !/^(?!0000)\d{4}-/.test(utc(at))) throw invalid(field, 'must be in the years 1 to 9999');
  }
}
