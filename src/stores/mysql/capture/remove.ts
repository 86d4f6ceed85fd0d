import type { OutboxRelay } from '../../../spec/schema.ts';
import { runStep, type StepOptions } from '../migrate/steps.ts';
import { namesOf } from '../names.ts';
import type { Session } from '../server.ts';
import { literal } from '../sql.ts';
import { checkOwner } from './check.ts';
import { lookDirectly } from './look.ts';
import { captureNamesOf, type Source, tagOf, trailTrigger } from './names.ts';
import { copiersOf, locate } from './preflight.ts';
import { readInstalled } from './record.ts';

/** What goes once the triggers have. Every copy stays, and so do the columns, the kept values and the empty record. */
function afterTriggers(resource: OutboxRelay, hasRecord = true): string[] {
  const { trail, stage, queue, look, record } = captureNamesOf(namesOf(resource.spec.database));
  return [
    `DROP TABLE IF EXISTS ${trail}, ${stage}, ${queue}`,
    ...(hasRecord ? [`DELETE FROM ${record}`] : []),
    `DROP PROCEDURE IF EXISTS ${look}`,
  ];
}

/** A trigger outlives the relay's tables, and then fails every insert. If the resource names no table, it may be beside the relay's. */
async function withoutRecord(session: Session, { spec }: OutboxRelay): Promise<{ source: Source; tag: string }> {
  const names = namesOf(spec.database);
  const { home, source } = await locate(session, names, spec.capture ?? spec.database);
  return { source, tag: tagOf(names, source, home) };
}

export async function removeCapture(
  session: Session,
  resource: OutboxRelay,
  given: Omit<StepOptions, 'names'> & { readonly installation?: string | undefined } = {},
): Promise<void> {
  const names = namesOf(resource.spec.database);
  const installed = await readInstalled(session, names);
  const { source, tag } = installed ?? (await withoutRecord(session, resource));
  const seen = copiersOf(await lookDirectly(session, names, source), tag).map(({ name }) => name);
  if (!installed && seen.length === 0) return given.onProgress?.(`${names.table} has no capture`);
  await checkOwner(session, resource, given.installation, installed, true);
  const onSource = namesOf({ schema: source.schema ?? resource.spec.database.schema, table: source.table });
  // The one that copies goes last. The record names it even where the catalog hides it from this user.
  const { trigger, next } = installed?.watched ?? {};
  for (const name of new Set([trailTrigger(tag), ...seen.reverse(), trigger?.name, next])) {
    const sql = name && `DROP TRIGGER IF EXISTS ${onSource.qualify(name)}`;
    if (sql) await runStep(session, { title: 'drop a trigger', sql }, { ...given, names: onSource });
  }
  for (const sql of afterTriggers(resource, installed !== undefined))
    await runStep(session, { title: 'remove the capture', sql }, { ...given, names });
  given.onProgress?.(`removed the capture: new rows are no longer copied into ${names.table}`);
}

/** A DROP TRIGGER cannot be put together by the server, and the triggers' names are only in the database. */
export function removalScript(resource: OutboxRelay): string {
  const names = namesOf(resource.spec.database);
  const schema = `IFNULL(r.source_schema, ${names.schemaValue})`;
  const bytesOf = (text: string): string => `CAST(${text} AS BINARY)`;
  const rest = afterTriggers(resource).map((sql) => `UNION ALL SELECT ${bytesOf(literal(`${sql};`))}`);
  return `-- This changes nothing. Run it as a user with the TRIGGER right, and then run the statements that it gives.
SELECT CONVERT(statement USING utf8mb4) AS statement FROM (
  SELECT ${bytesOf(`CONCAT('DROP TRIGGER \`', REPLACE(TRIGGER_SCHEMA, '\`', '\`\`'), '\`.', TRIGGER_NAME, ';')`)} AS statement
  FROM ${captureNamesOf(names).record} r JOIN information_schema.TRIGGERS
    ON ${bytesOf('TRIGGER_SCHEMA')} = ${bytesOf(schema)} AND LOCATE(${bytesOf('r.tag')}, ${bytesOf('TRIGGER_NAME')}) = 1
  ${rest.join('\n  ')}
) statements ORDER BY statement LIKE 'DROP TRIGGER%' DESC;`;
}
