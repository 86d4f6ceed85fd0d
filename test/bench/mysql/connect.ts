import mysql from 'mysql2/promise';

export type Client = Awaited<ReturnType<typeof connect>>;

export async function connect(url: string) {
  const connection = await mysql.createConnection({ uri: url, dateStrings: true, multipleStatements: true });
  // A lost connection also fails the next query.
  connection.on('error', () => {});
  return Object.assign(connection, {
    /** The first column of each row. */
    async column(sql: string) {
      const [rows] = await connection.query<mysql.RowDataPacket[]>({ sql, rowsAsArray: true });
      return rows.map((row) => row[0]);
    },
    [Symbol.asyncDispose]: () => connection.end(),
  });
}
