// A failed statement's error quotes the row: in its message, in PostgreSQL's detail, in mysql2's sql, or in an
// ORM's parameters.

/** Where drivers and ORMs keep the error beneath their own, or its facts. */
const wrappers = ['cause', 'driverError', 'meta', 'driverAdapterError', 'original', 'parent'];

/** Fields that hold a code or the name of a database object, and never a value. */
const facts = [
  ...['name', 'code', 'originalCode', 'kind', 'severity', 'routine', 'syscall', 'errno', 'sqlState', 'fatal'],
  ...['schema', 'table', 'column', 'dataType', 'constraint'],
];

const deepest = 6;

/** By SQLSTATE, or by its class. Even the server's first line may quote a value, so none of its text is used. */
const meanings: Readonly<Record<string, string>> = {
  '08': 'the connection failed',
  '22': 'a value does not suit its column',
  '22001': 'a value is too long for its column',
  '22P02': "a value is not of its column's type, as when event_id is a uuid",
  '22P05': 'the database cannot store one of the characters, such as \\u0000 in jsonb',
  '23': 'the row breaks a constraint',
  '23502': 'a column that must be filled is null',
  '23505': 'a row with this id or key already exists',
  '25006': 'the transaction is read-only',
  '25P02': 'an earlier statement has failed, so the transaction must be rolled back',
  '3F000': 'the schema does not exist: check the schema option',
  '40001': 'the transaction could not be serialised: run it again',
  '40P01': 'the transaction was in a deadlock: run it again',
  '42501': 'the role lacks a right on the table, or row-level security refuses the row',
  '42703': 'the table lacks a column: run its migrations',
  '42P01': 'the table does not exist: run its migrations, or check the schema and table options',
  '53': 'the server is short of disk, memory or connections',
  '54': "the row is over one of the server's limits",
  '55P03': 'a lock was not granted in time',
  '57': 'the server ended the session',
  '57014': 'the statement timed out or was cancelled',
  P0: 'a trigger raised an error',
};

/** The fixed messages with which pg reports a lost connection. They come with no code. */
const lostConnection = /^(Connection terminated( unexpectedly)?|Query read timeout|Client [a-z ]+ is not queryable)$/;

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields => typeof value === 'object' && value !== null;

export function layersOf(error: unknown, depth = 0): Fields[] {
  if (!isObject(error) || depth > deepest) return [];
  return [error, ...wrappers.flatMap((field) => layersOf(error[field], depth + 1))];
}

/** The server's own code, which is the innermost: Prisma's codes have the same form. */
export function sqlStateOf(error: unknown): string | undefined {
  return layersOf(error)
    .map(({ originalCode, code }) => originalCode ?? code)
    .findLast((code): code is string => typeof code === 'string' && /^(\d\w|F0|HV|P0|XX)\w{3}$/.test(code));
}

/** Says what a server's error means, and gives `undefined` for any other. */
type Explainer = (error: unknown) => string | undefined;

/** A copy with the same classes and codes, so that the caller's retry logic knows it, and with no value in it. */
export function withoutValues(error: unknown, table: string, explainer: Explainer): unknown {
  const message = `the write to ${table} failed: ${explainer(error) ?? explainWithoutServer(error)}`;
  const copy = (layer: Fields, depth: number): object => {
    const made = layer instanceof Error ? Object.setPrototypeOf(new Error(message), Object.getPrototypeOf(layer)) : {};
    const keep = (field: string, value: unknown) =>
      Object.defineProperty(made, field, { value, enumerable: true, writable: true, configurable: true });
    for (const field of facts)
      if (['string', 'number', 'boolean'].includes(typeof layer[field])) keep(field, layer[field]);
    for (const field of depth < deepest ? wrappers : []) {
      const inner = layer[field];
      if (isObject(inner)) keep(field, copy(inner, depth + 1));
    }
    return made;
  };
  return error instanceof Error
    ? copy(error as unknown as Fields, 0)
    : Object.assign(new Error(message), isObject(error) ? copy(error, 0) : {});
}

const textsOf = (error: unknown, field: string): string[] =>
  layersOf(error)
    .map((layer) => layer[field])
    .filter((value) => typeof value === 'string');

function explainWithoutServer(error: unknown): string {
  const lost = textsOf(error, 'message').find((message) => lostConnection.test(message));
  const known = lost ?? textsOf(error, 'code').at(-1);
  return known ?? 'the driver gave no code, and its message is left out because it may quote the event';
}

/** For PostgreSQL. */
export function explain(error: unknown): string | undefined {
  const state = sqlStateOf(error);
  if (state === undefined) return undefined;
  const names = ['constraint', 'column'].flatMap((field) =>
    textsOf(error, field)
      .slice(0, 1)
      .map((name) => `${field} ${JSON.stringify(name)}`),
  );
  const meaning = meanings[state] ?? meanings[state.slice(0, 2)] ?? "the server's log has its own message";
  return `${meaning} (${[`SQLSTATE ${state}`, ...names].join(', ')})`;
}
