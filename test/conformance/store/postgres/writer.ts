import type pg from 'pg';
import type { Columns, Writer } from '../harness.ts';

/** A statement takes at most 65,535 values. */
const rowsPerInsert = 1000;

export function writerOn(client: pg.Pool | pg.Client, table: string): Writer {
  async function insert(given: readonly Columns[]) {
    for (let start = 0; start < given.length; start += rowsPerInsert) {
      const rows = given.slice(start, start + rowsPerInsert).map((row) => ({
        aggregate_id: String(row.event_id)[0],
        event_type: 'order.placed',
        payload: '{}',
        ...row,
      }));
      const columns = [...new Set(rows.flatMap(Object.keys))];
      const values: unknown[] = [];
      const place = (value: unknown) => (value === undefined ? 'DEFAULT' : `$${values.push(value)}`);
      const tuples = rows.map((row) => `(${columns.map((column) => place(row[column]))})`);
      await client.query(`INSERT INTO ${table} (${columns}) VALUES ${tuples}`, values);
    }
  }

  async function changeOne(sql: string, eventId: string, values: unknown[] = []) {
    const { rowCount } = await client.query(`${sql} WHERE event_id = $1`, [eventId, ...values]);
    if (rowCount !== 1) throw new Error(`no row has the id ${eventId}`);
  }

  return {
    insert,
    add: (ids, columns = {}) => insert(ids.split(' ').map((id) => ({ event_id: id, ...columns }))),
    update(eventId, columns) {
      const assignments = Object.keys(columns).map((column, index) => `${column} = $${index + 2}`);
      return changeOne(`UPDATE ${table} SET ${assignments}`, eventId, Object.values(columns));
    },
    remove: (eventId) => changeOne(`DELETE FROM ${table}`, eventId),
  };
}
