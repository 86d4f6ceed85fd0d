import type { Note } from '../../../outbox/check.ts';
import { faultsOr, warn } from '../../../outbox/notes.ts';
import type { Admin } from '../admin/session.ts';

/** Whether the relay reads each optional column, and keeps other claimants from the rows that use one. */
export async function checkColumns({ session, names, schema }: Admin, runMigrate: string): Promise<Note[]> {
  const { ours, foreign } = schema.optional;
  const { rows } = await session.query(
    `SELECT attname::text FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
     WHERE conrelid = $1::text::regclass AND conname = $2`,
    [names.table, names.derive('relay_claimant')],
  );
  const unguarded = ours.filter((name) => !rows.some(({ attname }) => attname === name));
  // The relay adds a captured_id only for a capture, whose install speaks for itself.
  const unread = foreign.filter((name) => name !== 'captured_id');
  return faultsOr('the relay reads each optional column', [
    ...unread.map((name) =>
      schema.catalog.columns[name]
        ? warn(
            `column ${name} was in ${names.table} before the relay's, so it is the application's own and is never read`,
            `nothing, unless events need the relay's ${name}: then rename this one, and migrate. If it has the relay's ` +
              `meaning already: UPDATE ${names.state} SET foreign_columns = array_remove(foreign_columns, '${name}'); and migrate`,
          )
        : warn(`the application's column ${name} is gone, and the relay's has not been added yet`, runMigrate),
    ),
    unguarded.length > 0 &&
      warn(`nothing keeps an earlier image from sending a row without its ${unguarded.join(', ')}`, runMigrate),
  ]);
}
