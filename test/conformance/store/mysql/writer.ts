import mysql from 'mysql2/promise';
import type { Columns, Writer } from '../harness.ts';

const rowsPerInsert = 1000;
const endsOfTime = { infinity: '9999-12-31 23:59:59.999999', '-infinity': '0001-01-01 00:00:00' };

function timeOf(text: string) {
  const [, seconds, fraction = '', zone] = text.match(/^(.+T[\d:]+)(\.\d+)?(Z|[+-][\d:]+)$/) ?? [];
  if (!seconds) return endsOfTime[text] ?? text;
  return new Date(seconds + zone).toISOString().slice(0, 19) + fraction;
}

/** A UUID stands for some other relay's token. */
const tokenOf = (token) => (token?.includes('-') ? Number.parseInt(token, 16) + 1 : (token ?? 0));

function sqlOf(column: string, value) {
  if (value === undefined) return 'DEFAULT';
  if (column === 'claim_token') return String(tokenOf(value));
  const isTime = typeof value === 'string' && /_at$|_due$/.test(column);
  return mysql.escape(isTime ? timeOf(value) : value, false, 'Z');
}

export function writerOn(client: mysql.Pool | mysql.Connection, table: string): Writer {
  async function insert(given: readonly Columns[]) {
    for (let start = 0; start < given.length; start += rowsPerInsert) {
      const rows = given.slice(start, start + rowsPerInsert).map((row) => ({
        aggregate_id: String(row.event_id)[0],
        event_type: 'order.placed',
        payload: '{}',
        ...row,
      }));
      const columns = [...new Set(rows.flatMap(Object.keys))];
      const tuples = rows.map((row) => `(${columns.map((column) => sqlOf(column, row[column]))})`);
      await client.query(`INSERT INTO ${table} (${columns}) VALUES ${tuples}`);
    }
  }

  async function changeOne(sql: string, eventId: string) {
    const [{ affectedRows }] = await client.query(`${sql} WHERE event_id = ${mysql.escape(eventId)}`);
    if (affectedRows !== 1) throw new Error(`no row has the id ${eventId}`);
  }

  return {
    insert,
    add: (ids, columns = {}) => insert(ids.split(' ').map((id) => ({ event_id: id, ...columns }))),
    update(eventId, columns) {
      const assignments = Object.entries(columns).map(([column, value]) => `${column} = ${sqlOf(column, value)}`);
      return changeOne(`UPDATE ${table} SET ${assignments}`, eventId);
    },
    remove: (eventId) => changeOne(`DELETE FROM ${table}`, eventId),
  };
}

/** A row as the harness promises it. */
export const columnsOf = (row): Columns => ({
  ...row,
  claim_token: row.claim_token ? String(row.claim_token) : null,
  relay_seq: String(row.relay_seq),
  aggregate_sequence: row.aggregate_sequence?.toString() ?? null,
});
